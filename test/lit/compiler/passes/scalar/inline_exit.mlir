// RUN: mesh-opt %s -p inline --verify-diagnostics --split-input-file | filecheck %s

// An exit in a callee returns from the kernel.
// CHECK: func.func @k
// CHECK-NOT: mesh.fence
// CHECK: func.return
// CHECK-NEXT: }
// CHECK-NEXT: }
mesh.device {
  mesh.kernel @k <name = "k">
  func.func @k() {
    func.call @leave() : () -> ()
    mesh.fence
    func.return
  }
  func.func @leave() {
    mesh.exit
    func.return
  }
}

// -----

// A conditional exit returns on its own path only.
// CHECK-LABEL: mesh.kernel @conditional_exit
// CHECK: cf.cond_br %flag, ^[[EXIT:[a-z0-9_]+]], ^{{.*}}
// CHECK-NOT: mesh.exit
// CHECK: ^[[EXIT]]:
// CHECK-NEXT: func.return
mesh.device {
  mesh.kernel @conditional_exit <name = "conditional_exit", offsets = [0]>
  func.func @conditional_exit(%flag: i1) {
    func.call @exit_if(%flag) : (i1) -> ()
    mesh.fence
    func.return
  }
  func.func @exit_if(%condition: i1) {
    cf.cond_br %condition, ^exit, ^continue
  ^exit:
    mesh.exit
    func.return
  ^continue:
    func.return
  }
}

// -----

// An exit in a recursive function is an error.
// CHECK: the PTX instruction 'exit' is not supported in recursion, or behind a function pointer
mesh.device {
  mesh.kernel @recursive_exit <name = "recursive_exit">
  func.func @recursive_exit() {
    func.call @exit_recursively() : () -> ()
    func.return
  }
  func.func @exit_recursively() {
    func.call @exit_recursively() : () -> ()
    mesh.exit
    func.return
  }
}

// -----

// An exit in a function whose address is taken is an error.
// CHECK: the PTX instruction 'exit' is not supported in recursion, or behind a function pointer
mesh.device {
  mesh.kernel @indirect_exit <name = "indirect_exit", offsets = [0]>
  func.func @indirect_exit(%out: !mesh.ptr) {
    %pointer = mesh.address @exit_thread
    mesh.store generic %out, %pointer : !mesh.ptr
    func.return
  }
  func.func @exit_thread() {
    mesh.exit
    func.return
  }
}

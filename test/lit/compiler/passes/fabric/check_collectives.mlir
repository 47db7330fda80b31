// RUN: mesh-opt %s -p check-collectives --verify-diagnostics --split-input-file | filecheck %s

// Each row may have its own root.
// CHECK: mesh.broadcast %t along %c0 root %y
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 4, 1] keeps_shape {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %c0 = arith.constant 0 : i32
      %y = mesh.index "thread.y"
      %v = mesh.broadcast %t along %c0 root %y : i32
      mesh.store global %out, %v : i32
      func.return
    }
  }
}

// -----

// CHECK: error: {{.*}}root{{.*}}differs
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 4, 1] keeps_shape {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %c0 = arith.constant 0 : i32
      %y = mesh.index "thread.y"
      %v = mesh.broadcast %t along %c0 root %t : i32
      mesh.store global %out, %v : i32
      func.return
    }
  }
}

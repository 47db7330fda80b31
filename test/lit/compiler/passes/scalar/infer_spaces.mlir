// RUN: mesh-opt %s -p infer-spaces --split-input-file | filecheck %s

// A store gets the space of its root, and stays generic if its roots are in two spaces.
// CHECK: mesh.store local %own
// CHECK-NEXT: mesh.store shared %s
// CHECK-NEXT: mesh.store global %out
// CHECK-NEXT: mesh.store generic %either
mesh.device {
  mesh.shared @s <size = 32, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %own = mesh.alloca <size = 4, align = 4, name = "own">
      %s = mesh.address @s
      %low = arith.cmpi slt, %t, %n : i32
      %either = arith.select %low, %s, %out : !mesh.ptr
      mesh.store generic %own, %t : i32
      mesh.store generic %s, %t : i32
      mesh.store generic %out, %t : i32
      mesh.store generic %either, %t : i32
      func.return
    }
  }
}

// -----

// A block argument whose roots are all global is global, through an offset too.
// CHECK-LABEL: mesh.kernel @same_space
// CHECK: %value = mesh.load global %element
mesh.device {
  mesh.global <name = "table", size = 32>
  mesh.kernel @same_space <name = "same_space", offsets = [0, 8, 16, 20]>
  mesh.variant @same_space block [8, 1, 1] {
    func.func @same_space(%out: !mesh.ptr, %in: !mesh.ptr, %n: i32, %flag: i1) {
      %table = mesh.address @table
      cf.cond_br %flag, ^join(%in : !mesh.ptr), ^other
    ^other:
      cf.br ^join(%table : !mesh.ptr)
    ^join(%base: !mesh.ptr):
      %element = mesh.offset %base, %n : i32
      %value = mesh.load generic %element : i32
      mesh.store generic %out, %value : i32
      func.return
    }
  }
}

// -----

// A pointer that is loaded from memory may point into any space.
// CHECK-LABEL: mesh.kernel @loaded_pointer
// CHECK: %pointer = mesh.load global %out
// CHECK-NEXT: mesh.store generic %pointer
mesh.device {
  mesh.kernel @loaded_pointer <name = "loaded_pointer", offsets = [0, 8]>
  mesh.variant @loaded_pointer block [8, 1, 1] {
    func.func @loaded_pointer(%out: !mesh.ptr, %n: i32) {
      %pointer = mesh.load generic %out : !mesh.ptr
      mesh.store generic %pointer, %n : i32
      func.return
    }
  }
}

// -----

// A pointer argument of a device function may point into any space.
// CHECK-LABEL: mesh.kernel @callee_argument
// CHECK: mesh.store generic %pointer
mesh.device {
  mesh.kernel @callee_argument <name = "callee_argument", offsets = [0, 8]>
  mesh.variant @callee_argument block [8, 1, 1] {
    func.func @callee_argument(%out: !mesh.ptr, %n: i32) {
      func.call @store_value(%out, %n) : (!mesh.ptr, i32) -> ()
      func.return
    }
    func.func @store_value(%pointer: !mesh.ptr, %v: i32) {
      mesh.store generic %pointer, %v : i32
      func.return
    }
  }
}

// -----

// An explicit space is kept where the root is unknown.
// CHECK-LABEL: mesh.kernel @explicit_space
// CHECK: mesh.store shared %pointer
mesh.device {
  mesh.kernel @explicit_space <name = "explicit_space", offsets = [0, 8]>
  mesh.variant @explicit_space block [8, 1, 1] {
    func.func @explicit_space(%out: !mesh.ptr, %n: i32) {
      %pointer = mesh.load global %out : !mesh.ptr
      mesh.store shared %pointer, %n : i32
      func.return
    }
  }
}

// RUN: mesh-opt %s -p if-convert --split-input-file | filecheck %s

// CHECK: arith.select %low, %other, %t
// CHECK-NOT: cf.cond_br
// CHECK: func.return
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %low = arith.cmpi slt, %t, %n : i32
      cf.cond_br %low, ^then, ^join(%t : i32)
    ^then:
      %other = arith.addi %t, %n : i32
      cf.br ^join(%other : i32)
    ^join(%value: i32):
      mesh.store global %out, %value : i32
      func.return
    }
  }
}

// -----

// A load may fault, so its guard stays.
// CHECK: cf.cond_br %low
// CHECK: mesh.load
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %low = arith.cmpi slt, %t, %n : i32
      cf.cond_br %low, ^then, ^join(%t : i32)
    ^then:
      %other = mesh.load global %out : i32
      cf.br ^join(%other : i32)
    ^join(%value: i32):
      mesh.store global %out, %value : i32
      func.return
    }
  }
}

// RUN: mesh-opt %s -p warps-to-barriers --split-input-file | filecheck %s

// CHECK: mesh.barrier
// CHECK: cf.cond_br
// CHECK: mesh.load shared %other
// CHECK: mesh.barrier
// CHECK: cf.cond_br
// CHECK: mesh.store shared %slot
mesh.device {
  mesh.shared @s <size = 256, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [64, 1, 1] {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %c4 = arith.constant 4 : i32
      %c32 = arith.constant 32 : i32
      %s = mesh.address @s
      %own = arith.muli %t, %c4 : i32
      %slot = mesh.offset %s, %own : i32
      mesh.store shared %slot, %t : i32
      mesh.barrier
      %is_first = arith.cmpi slt, %t, %c32 : i32
      cf.cond_br %is_first, ^warp, ^end
    ^warp:
      %other = mesh.offset %slot, %c4 : i32
      %value = mesh.load shared volatile %other : i32
      %lanes = mesh.converge
      mesh.store shared volatile %slot, %value : i32
      cf.br ^end
    ^end:
      func.return
    }
  }
}

// -----

// This array could not become exchanges, so nothing changes.
// CHECK: mesh.load shared volatile
// CHECK-NEXT: mesh.converge
// CHECK-NEXT: mesh.store shared volatile
mesh.device {
  mesh.shared @s <size = 256, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [64, 1, 1] {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %c4 = arith.constant 4 : i32
      %c32 = arith.constant 32 : i32
      %s = mesh.address @s
      %own = arith.muli %t, %c4 : i32
      %slot = mesh.offset %s, %own : i32
      mesh.store shared %slot, %t : i32
      mesh.barrier
      %is_first = arith.cmpi slt, %t, %c32 : i32
      cf.cond_br %is_first, ^warp, ^end
    ^warp:
      %other = mesh.offset %slot, %n : i32
      %value = mesh.load shared volatile %other : i32
      %lanes = mesh.converge
      mesh.store shared volatile %slot, %value : i32
      cf.br ^end
    ^end:
      func.return
    }
  }
}

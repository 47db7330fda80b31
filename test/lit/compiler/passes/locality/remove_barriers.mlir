// RUN: mesh-opt %s -p shared-to-exchange,remove-barriers --split-input-file | filecheck %s

// CHECK: func.func @k
// CHECK-NOT: mesh.barrier
// CHECK: func.return
mesh.device {
  mesh.shared @s <size = 32, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      %c7 = arith.constant 7 : i32
      %s = mesh.address @s
      %mine = arith.muli %t, %c4 : i32
      %slot = mesh.offset %s, %mine : i32
      %result = mesh.offset %out, %mine : i32
      mesh.store shared %slot, %t : i32
      mesh.barrier
      %value = mesh.load shared %s : i32
      mesh.store global %result, %value : i32
      func.return
    }
  }
}

// -----

// This one orders global memory too.
// CHECK: mesh.store global
// CHECK: mesh.barrier
// CHECK: mesh.load global
mesh.device {
  mesh.shared @s <size = 32, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      %c7 = arith.constant 7 : i32
      %s = mesh.address @s
      %mine = arith.muli %t, %c4 : i32
      %slot = mesh.offset %s, %mine : i32
      %result = mesh.offset %out, %mine : i32
      mesh.store shared %slot, %t : i32
      mesh.store global %result, %t : i32
      mesh.barrier
      %value = mesh.load shared %s : i32
      %first = mesh.load global %out : i32
      %sum = arith.addi %value, %first : i32
      mesh.store global %result, %sum : i32
      func.return
    }
  }
}

// -----

// One thread waits for a flag on behalf of its block.
// CHECK: mesh.atomic
// CHECK: mesh.barrier
// CHECK: mesh.store global
mesh.device {
  mesh.shared @s <size = 32, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] facts <buffers = [[0, 0], [8, 1]]> {
    func.func @k(%out: !mesh.ptr, %flag: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      %c7 = arith.constant 7 : i32
      %s = mesh.address @s
      %mine = arith.muli %t, %c4 : i32
      %slot = mesh.offset %s, %mine : i32
      %result = mesh.offset %out, %mine : i32
      %seen = mesh.atomic "or" %flag, %t : i32 -> i32
      mesh.store shared %slot, %seen : i32
      mesh.barrier
      %value = mesh.load shared %s : i32
      mesh.store global %result, %value : i32
      func.return
    }
  }
}

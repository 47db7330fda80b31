// RUN: mesh-opt %s -p forward-tiles,remove-barriers,layout-hints --split-input-file | filecheck %s

// A transpose reads its own word.
// CHECK: mesh.access <target = "arg8", offset = "16*thread.x + 4*thread.y", size = 4>
// CHECK-NOT: shared
// CHECK-NOT: mesh.barrier
// CHECK: func.return
mesh.device {
  mesh.shared @s <size = 64, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [4, 4, 1] facts <buffers = [[0, 0], [8, 1]]> {
    func.func @k(%out: !mesh.ptr, %in: !mesh.ptr) {
      %x = mesh.index "thread.x"
      %y = mesh.index "thread.y"
      %c4 = arith.constant 4 : i32
      %c16 = arith.constant 16 : i32
      %s = mesh.address @s
      %x4 = arith.muli %x, %c4 : i32
      %y16 = arith.muli %y, %c16 : i32
      %own = arith.addi %x4, %y16 : i32
      %source = mesh.offset %in, %own : i32
      %word = mesh.load global %source : i32
      %slot = mesh.offset %s, %own : i32
      mesh.store shared %slot, %word : i32
      mesh.barrier
      %x16 = arith.muli %x, %c16 : i32
      %y4 = arith.muli %y, %c4 : i32
      %turned = arith.addi %x16, %y4 : i32
      %other = mesh.offset %s, %turned : i32
      %value = mesh.load shared %other : i32
      %result = mesh.offset %out, %own : i32
      mesh.store global %result, %value : i32
      func.return
    }
  }
}

// -----

// In place, the tile is all that keeps the old words.
// CHECK: mesh.store shared
// CHECK: mesh.barrier
// CHECK: mesh.load shared
mesh.device {
  mesh.shared @s <size = 64, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [4, 4, 1] facts <buffers = [[0, 0], [8, 0]]> {
    func.func @k(%out: !mesh.ptr, %in: !mesh.ptr) {
      %x = mesh.index "thread.x"
      %y = mesh.index "thread.y"
      %c4 = arith.constant 4 : i32
      %c16 = arith.constant 16 : i32
      %s = mesh.address @s
      %x4 = arith.muli %x, %c4 : i32
      %y16 = arith.muli %y, %c16 : i32
      %own = arith.addi %x4, %y16 : i32
      %source = mesh.offset %in, %own : i32
      %word = mesh.load global %source : i32
      %slot = mesh.offset %s, %own : i32
      mesh.store shared %slot, %word : i32
      mesh.barrier
      %x16 = arith.muli %x, %c16 : i32
      %y4 = arith.muli %y, %c4 : i32
      %turned = arith.addi %x16, %y4 : i32
      %other = mesh.offset %s, %turned : i32
      %value = mesh.load shared %other : i32
      %result = mesh.offset %out, %own : i32
      mesh.store global %result, %value : i32
      func.return
    }
  }
}

// -----

// An element that is stored twice, in the block that returns, is no copy.
// CHECK-COUNT-2: mesh.store shared
// CHECK: mesh.load shared
mesh.device {
  mesh.shared @s <size = 16, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [4, 1, 1] facts <buffers = [[0, 0], [8, 1]]> {
    func.func @k(%out: !mesh.ptr, %in: !mesh.ptr) {
      %x = mesh.index "thread.x"
      %c4 = arith.constant 4 : i32
      %s = mesh.address @s
      %own = arith.muli %x, %c4 : i32
      %source = mesh.offset %in, %own : i32
      %word = mesh.load global %source : i32
      %slot = mesh.offset %s, %own : i32
      mesh.store shared %slot, %c4 : i32
      mesh.store shared %slot, %word : i32
      mesh.barrier
      %value = mesh.load shared %s : i32
      %result = mesh.offset %out, %own : i32
      mesh.store global %result, %value : i32
      func.return
    }
  }
}

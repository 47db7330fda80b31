// RUN: mesh-opt %s -p layout-hints,place,place-blocks --split-input-file | filecheck %s

// A snake would leave the ends of this ring of blocks far apart.
// CHECK: mesh.blocks <kind = "listed", columns = 6, places = [
// CHECK-SAME: 22, 23, 35, 29, 28, 34, 33, 27, 21, 20, 19, 25, 26, 32, 31, 30, 24, 18,
// CHECK-SAME: 12, 6, 0, 1, 2, 8, 7, 13, 14, 15, 9, 3, 4, 5, 17, 11, 10, 16]>
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [4, 4, 1] facts <grid = [36, 1, 1]> {
    func.func @k(%a: !mesh.ptr) {
      %x = mesh.index "thread.x"
      %b = mesh.index "block.x"
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      %c16 = arith.constant 16 : i32
      %c64 = arith.constant 64 : i32
      %y = mesh.index "thread.y"
      %x4 = arith.muli %x, %c4 : i32
      %y16 = arith.muli %y, %c16 : i32
      %within = arith.addi %x4, %y16 : i32
      %base = mesh.offset %a, %within : i32
      %c36 = arith.constant 36 : i32
      %after = arith.addi %b, %c1 : i32
      %next = arith.remui %after, %c36 : i32
      %theirs = arith.muli %next, %c64 : i32
      %ours = arith.muli %b, %c64 : i32
      %source = mesh.offset %base, %theirs : i32
      %target = mesh.offset %base, %ours : i32
      %value = mesh.load global %source : i32
      mesh.barrier
      mesh.store global %target, %value : i32
      func.return
    }
  }
}

// -----

// A plane that fits keeps its shape.
// CHECK: mesh.blocks <kind = "tiles">
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [4, 4, 1] facts <grid = [36, 2, 1]> {
    func.func @k(%a: !mesh.ptr) {
      %x = mesh.index "thread.x"
      %b = mesh.index "block.x"
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      %c16 = arith.constant 16 : i32
      %c64 = arith.constant 64 : i32
      %y = mesh.index "thread.y"
      %x4 = arith.muli %x, %c4 : i32
      %y16 = arith.muli %y, %c16 : i32
      %within = arith.addi %x4, %y16 : i32
      %base = mesh.offset %a, %within : i32
      %c36 = arith.constant 36 : i32
      %after = arith.addi %b, %c1 : i32
      %next = arith.remui %after, %c36 : i32
      %theirs = arith.muli %next, %c64 : i32
      %ours = arith.muli %b, %c64 : i32
      %source = mesh.offset %base, %theirs : i32
      %target = mesh.offset %base, %ours : i32
      %value = mesh.load global %source : i32
      mesh.barrier
      mesh.store global %target, %value : i32
      func.return
    }
  }
}

// -----

// A grid that is not a specialization constant is placed by the runtime.
// CHECK-LABEL: mesh.kernel @unknown_grid
// CHECK-NOT: mesh.blocks
// CHECK: func.return
// CHECK-NOT: mesh.blocks
mesh.device {
  mesh.kernel @unknown_grid <name = "unknown_grid", offsets = [0]>
  mesh.variant @unknown_grid block [4, 4, 1] {
    func.func @unknown_grid(%out: !mesh.ptr) {
      %b = mesh.index "block.x"
      %element = mesh.offset %out, %b : i32
      %byte = arith.constant 0 : i8
      mesh.store global %element, %byte : i8
      func.return
    }
  }
}

// -----

// A one-dimensional grid whose index expression has an unknown argument is placed by the runtime.
// CHECK-LABEL: mesh.kernel @argument_index
// CHECK-NOT: mesh.blocks
// CHECK: func.return
// CHECK-NOT: mesh.blocks
mesh.device {
  mesh.kernel @argument_index <name = "argument_index", offsets = [0, 8]>
  mesh.variant @argument_index block [4, 4, 1] facts <grid = [36, 1, 1]> {
    func.func @argument_index(%out: !mesh.ptr, %n: i32) {
      %b = mesh.index "block.x"
      %index = arith.addi %b, %n : i32
      %element = mesh.offset %out, %index : i32
      %byte = arith.constant 0 : i8
      mesh.store global %element, %byte : i8
      func.return
    }
  }
}

// -----

// An existing grid mapping is kept, and no second one is declared.
// CHECK-LABEL: mesh.kernel @already_placed
// CHECK: mesh.blocks <kind = "tiles">
// CHECK-NOT: mesh.blocks
mesh.device {
  mesh.kernel @already_placed <name = "already_placed", offsets = [0]>
  mesh.variant @already_placed block [4, 4, 1] facts <grid = [36, 1, 1]> {
    mesh.blocks <kind = "tiles">
    func.func @already_placed(%out: !mesh.ptr) {
      %b = mesh.index "block.x"
      %element = mesh.offset %out, %b : i32
      %byte = arith.constant 0 : i8
      mesh.store global %element, %byte : i8
      func.return
    }
  }
}

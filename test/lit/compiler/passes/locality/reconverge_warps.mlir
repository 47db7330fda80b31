// RUN: mesh-opt %s -p reconverge-warps --split-input-file | filecheck %s

// Lane 0 reads what a lane-strided loop has stored. The warp converges after the loop, and not inside it.
// CHECK-LABEL: func.func @after_loop
// CHECK-NOT: mesh.converge
// CHECK: mesh.store
// CHECK-NOT: mesh.converge
// CHECK: ^after:
// CHECK-NEXT: mesh.converge
// CHECK-NOT: mesh.converge
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [32, 1, 1] {
    func.func @after_loop(%table: !mesh.ptr) {
      %c0 = arith.constant 0 : i32
      %c4 = arith.constant 4 : i32
      %c32 = arith.constant 32 : i32
      %c100 = arith.constant 100 : i32
      %lane = mesh.index "thread.x"
      cf.br ^header(%lane : i32)
    ^header(%i: i32):
      %continues = arith.cmpi slt, %i, %c100 : i32
      cf.cond_br %continues, ^body, ^after
    ^body:
      %bytes = arith.muli %i, %c4 : i32
      %element = mesh.offset %table, %bytes : i32
      mesh.store global %element, %i : i32
      %next = arith.addi %i, %c32 : i32
      cf.br ^header(%next : i32)
    ^after:
      %is_first = arith.cmpi eq, %lane, %c0 : i32
      cf.cond_br %is_first, ^read, ^end
    ^read:
      %other = mesh.offset %table, %c100 : i32
      %value = mesh.load global %other : i32
      cf.br ^end
    ^end:
      func.return
    }
  }
}

// -----

// Each lane keeps to its own elements, or reads those of another warp, or waits at a barrier first.
// CHECK-LABEL: func.func @private
// CHECK-NOT: mesh.converge
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [64, 1, 1] {
    func.func @private(%table: !mesh.ptr) {
      %c4 = arith.constant 4 : i32
      %c8 = arith.constant 8 : i32
      %c256 = arith.constant 256 : i32
      %thread = mesh.index "thread.x"
      %bytes = arith.muli %thread, %c8 : i32
      %own = mesh.offset %table, %bytes : i32
      mesh.store global %own, %thread : i32
      %second = mesh.offset %own, %c4 : i32
      %0 = mesh.load global %second : i32
      %next_warp = mesh.offset %own, %c256 : i32
      %1 = mesh.load global %next_warp : i32
      mesh.barrier
      %next_lane = mesh.offset %own, %c8 : i32
      %2 = mesh.load global %next_lane : i32
      func.return
    }
  }
}

// -----

// A load before another lane's store, and that store before the load of the next iteration.
// CHECK-LABEL: func.func @shift
// CHECK: mesh.load
// CHECK-NEXT: mesh.converge
// CHECK-NEXT: mesh.store
// CHECK-NEXT: mesh.converge
// CHECK-NEXT: cf.cond_br
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [32, 1, 1] {
    func.func @shift(%table: !mesh.ptr) {
      %c4 = arith.constant 4 : i32
      %lane = mesh.index "thread.x"
      %bytes = arith.muli %lane, %c4 : i32
      %own = mesh.offset %table, %bytes : i32
      %next_lane = mesh.offset %own, %c4 : i32
      cf.br ^loop
    ^loop:
      %continues = arith.cmpi slt, %lane, %c4 : i32
      %value = mesh.load global %next_lane : i32
      mesh.store global %own, %value : i32
      cf.cond_br %continues, ^loop, ^end
    ^end:
      func.return
    }
  }
}

// -----

// Stores of one constant give the same result in any order. A store of another constant does not.
// CHECK-LABEL: func.func @mark
// CHECK-NOT: mesh.converge
// CHECK: mesh.store global %own, %c1
// CHECK-NEXT: mesh.store global %next_lane, %c1
// CHECK-NEXT: mesh.converge
// CHECK-NEXT: mesh.store global %own, %c4
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [32, 1, 1] {
    func.func @mark(%table: !mesh.ptr) {
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      %lane = mesh.index "thread.x"
      %bytes = arith.muli %lane, %c4 : i32
      %own = mesh.offset %table, %bytes : i32
      %next_lane = mesh.offset %own, %c4 : i32
      mesh.store global %own, %c1 : i32
      mesh.store global %next_lane, %c1 : i32
      mesh.store global %own, %c4 : i32
      func.return
    }
  }
}

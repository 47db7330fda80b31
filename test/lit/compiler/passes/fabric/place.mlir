// RUN: mesh-opt %s -p choose-networks,place --split-input-file | filecheck %s

// A block that calls <mesh.h> keeps its shape: each of 7 x 4 words goes one hop.
// CHECK: mesh.placement <block = [8, 4, 1]> word_hops 28
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 4, 1] keeps_shape {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %v = mesh.shift %t by %c1, %c0 edge %c0 : i32
      mesh.store global %out, %v : i32
      func.return
    }
  }
}

// -----

// A ring is interleaved: two steps of one hop, and the rest of two.
// CHECK: mesh.placement <block = [100, 1, 1], rings = [true, false]> word_hops 198
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [100, 1, 1] keeps_shape {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %v = mesh.rotate %t by %c1, %c0 : i32
      mesh.store global %out, %v : i32
      func.return
    }
  }
}

// -----

// A row that is longer than the mesh is folded.
// CHECK: mesh.placement <block = [2000, 1, 1], {{.*}}folds
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [2000, 1, 1] keeps_shape {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %v = mesh.shift %t by %c1, %c0 edge %c0 : i32
      mesh.store global %out, %v : i32
      func.return
    }
  }
}

// -----

// With no exchanges, a row becomes a square.
// CHECK: mesh.placement <block = [256, 1, 1], {{.*}}folds = 16> word_hops 0
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [256, 1, 1] {
    func.func @k() {
      func.return
    }
  }
}

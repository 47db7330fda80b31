// RUN: mesh-opt %s -p choose-networks --split-input-file | filecheck %s

// CHECK: mesh.fetch %t else %c0 <axis = 0
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] keeps_shape {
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

// A far shift would put too many flows on one link. A rotation almost all the way round is a near one.
// CHECK: mesh.shift %t by %far, %c0 edge %c0 {dynamic}
// CHECK-NOT: mesh.rotate
// CHECK: mesh.fetch
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [500, 1, 1] keeps_shape {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %c0 = arith.constant 0 : i32
      %far = arith.constant 65 : i32
      %round = arith.constant 498 : i32
      %v = mesh.shift %t by %far, %c0 edge %c0 : i32
      %w = mesh.rotate %v by %round, %c0 : i32
      mesh.store global %out, %w : i32
      func.return
    }
  }
}

// -----

// A run-time offset, or an unknown shape, needs the dynamic network.
// CHECK: mesh.shift %t by %n, %c0 edge %c0 {dynamic}
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] keeps_shape {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %v = mesh.shift %t by %n, %c0 edge %c0 : i32
      mesh.store global %out, %v : i32
      func.return
    }
  }
}

// -----

// CHECK: mesh.shift %t by %c1, %c0 edge %c0 {dynamic}
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k keeps_shape {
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

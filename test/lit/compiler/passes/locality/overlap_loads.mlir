// RUN: mesh-opt %s -p overlap-loads --split-input-file | filecheck %s

// The second load goes out before the first is used. The third must follow the store.
// CHECK: %a = mesh.load
// CHECK-NEXT: %b = mesh.load
// CHECK: mesh.store
// CHECK-NEXT: %c = mesh.load
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr, %in: !mesh.ptr) {
      %a = mesh.load global %out : i32
      %square = arith.muli %a, %a : i32
      %b = mesh.load global %in : i32
      %sum = arith.addi %square, %b : i32
      mesh.store global %out, %sum : i32
      %c = mesh.load global %in : i32
      mesh.store global %out, %c : i32
      func.return
    }
  }
}

// -----

// A load moves with its address computation, past a store to a local variable.
// CHECK-LABEL: mesh.kernel @address_hoisted
// CHECK: %a = mesh.load
// CHECK-NEXT: %element = mesh.offset
// CHECK-NEXT: %b = mesh.load
// CHECK-NEXT: mesh.store local
mesh.device {
  mesh.kernel @address_hoisted <name = "address_hoisted", offsets = [0, 8, 16]>
  mesh.variant @address_hoisted block [8, 1, 1] {
    func.func @address_hoisted(%out: !mesh.ptr, %in: !mesh.ptr, %n: i32) {
      %variable = mesh.alloca <size = 4, align = 4, name = "variable">
      %a = mesh.load global %out : i32
      mesh.store local %variable, %a : i32
      %element = mesh.offset %in, %n : i32
      %b = mesh.load global %element : i32
      func.return
    }
  }
}

// -----

// A load whose address depends on the previous load does not move.
// CHECK-LABEL: mesh.kernel @dependent_address
// CHECK: %square = arith.muli
// CHECK-NEXT: %element = mesh.offset
// CHECK-NEXT: %b = mesh.load
mesh.device {
  mesh.kernel @dependent_address <name = "dependent_address", offsets = [0, 8, 16]>
  mesh.variant @dependent_address block [8, 1, 1] {
    func.func @dependent_address(%out: !mesh.ptr, %in: !mesh.ptr, %n: i32) {
      %a = mesh.load global %out : i32
      %square = arith.muli %a, %a : i32
      %element = mesh.offset %in, %a : i32
      %b = mesh.load global %element : i32
      func.return
    }
  }
}

// -----

// A load does not move past a barrier.
// CHECK-LABEL: mesh.kernel @barrier
// CHECK: mesh.barrier
// CHECK-NEXT: %b = mesh.load
mesh.device {
  mesh.kernel @barrier <name = "barrier", offsets = [0, 8, 16]>
  mesh.variant @barrier block [8, 1, 1] {
    func.func @barrier(%out: !mesh.ptr, %in: !mesh.ptr, %n: i32) {
      %a = mesh.load global %out : i32
      mesh.barrier
      %b = mesh.load global %in : i32
      func.return
    }
  }
}

// -----

// A volatile load does not move.
// CHECK-LABEL: mesh.kernel @volatile_load
// CHECK: %square = arith.muli
// CHECK-NEXT: %b = mesh.load
mesh.device {
  mesh.kernel @volatile_load <name = "volatile_load", offsets = [0, 8, 16]>
  mesh.variant @volatile_load block [8, 1, 1] {
    func.func @volatile_load(%out: !mesh.ptr, %in: !mesh.ptr, %n: i32) {
      %a = mesh.load global %out : i32
      %square = arith.muli %a, %a : i32
      %b = mesh.load global volatile %in : i32
      func.return
    }
  }
}

// -----

// At most 12 words are in flight: the sixth 64-bit load moves, and the seventh does not.
// CHECK-LABEL: mesh.kernel @word_limit
// CHECK: %f = mesh.load
// CHECK-NEXT: %square = arith.muli
// CHECK-NEXT: %g = mesh.load
mesh.device {
  mesh.kernel @word_limit <name = "word_limit", offsets = [0]>
  mesh.variant @word_limit block [8, 1, 1] {
    func.func @word_limit(%in: !mesh.ptr) {
      %a = mesh.load global %in : i64
      %b = mesh.load global %in : i64
      %c = mesh.load global %in : i64
      %d = mesh.load global %in : i64
      %e = mesh.load global %in : i64
      %square = arith.muli %a, %a : i64
      %f = mesh.load global %in : i64
      %g = mesh.load global %in : i64
      func.return
    }
  }
}

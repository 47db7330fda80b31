// RUN: mesh-opt %s -p expand-divisions --split-input-file | filecheck %s

// 2^32 * 4 / 5, rounded up, is 0xCCCCCCCD.
// CHECK: arith.constant -858993459
// CHECK: mesh.math "umulh"
// CHECK-NOT: arith.divui %n, %c10
// CHECK: %unknown = arith.divui %c10, %n
// CHECK-NOT: arith.remui
// CHECK: %wide = arith.divui %big, %w500
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %c10 = arith.constant 10 : i32
      %tenth = arith.divui %n, %c10 : i32
      %unknown = arith.divui %c10, %n : i32
      mesh.store global %out, %tenth : i32
      mesh.store global %out, %unknown : i32
      %w500 = arith.constant 500 : i64
      %small = arith.extui %n : i32 to i64
      %big = arith.muli %small, %w500 : i64
      %narrow = arith.remui %small, %w500 : i64
      %wide = arith.divui %big, %w500 : i64
      mesh.store global %out, %narrow : i64
      mesh.store global %out, %wide : i64
      func.return
    }
  }
}

// -----

// A signed division by 8 adds 7 to a negative dividend, so that the shift rounds toward zero.
// CHECK-LABEL: mesh.kernel @signed_power_of_two
// CHECK: %[[C63:.*]] = arith.constant 63 : i64
// CHECK-NEXT: %[[SIGN:.*]] = arith.shrsi %n, %[[C63]]
// CHECK-NEXT: %[[C7:.*]] = arith.constant 7 : i64
// CHECK-NEXT: %[[BIAS:.*]] = arith.andi %[[SIGN]], %[[C7]]
// CHECK-NEXT: %[[SUM:.*]] = arith.addi %n, %[[BIAS]]
// CHECK-NEXT: %[[C3:.*]] = arith.constant 3 : i64
// CHECK-NEXT: %[[RESULT:.*]] = arith.shrsi %[[SUM]], %[[C3]]
// CHECK-NEXT: mesh.store global %out, %[[RESULT]]
mesh.device {
  mesh.kernel @signed_power_of_two <name = "signed_power_of_two", offsets = [0, 8]>
  mesh.variant @signed_power_of_two block [8, 1, 1] {
    func.func @signed_power_of_two(%out: !mesh.ptr, %n: i64) {
      %divisor = arith.constant 8 : i64
      %result = arith.divsi %n, %divisor : i64
      mesh.store global %out, %result : i64
      func.return
    }
  }
}

// -----

// The factor for 7 is 0x124924925, whose bit 32 becomes an addition.
// CHECK-LABEL: mesh.kernel @wide_factor
// CHECK: %[[FACTOR:.*]] = arith.constant 613566757 : i32
// CHECK-NEXT: %[[HIGH:.*]] = mesh.math "umulh"(%n, %[[FACTOR]]
// CHECK-NEXT: %[[DIFFERENCE:.*]] = arith.subi %n, %[[HIGH]]
// CHECK-NEXT: %[[C1:.*]] = arith.constant 1 : i32
// CHECK-NEXT: %[[HALF:.*]] = arith.shrui %[[DIFFERENCE]], %[[C1]]
// CHECK-NEXT: %[[SUM:.*]] = arith.addi %[[HALF]], %[[HIGH]]
// CHECK-NEXT: %[[C2:.*]] = arith.constant 2 : i32
// CHECK-NEXT: %[[RESULT:.*]] = arith.shrui %[[SUM]], %[[C2]]
// CHECK-NEXT: mesh.store global %out, %[[RESULT]]
mesh.device {
  mesh.kernel @wide_factor <name = "wide_factor", offsets = [0, 8]>
  mesh.variant @wide_factor block [8, 1, 1] {
    func.func @wide_factor(%out: !mesh.ptr, %n: i32) {
      %divisor = arith.constant 7 : i32
      %result = arith.divui %n, %divisor : i32
      mesh.store global %out, %result : i32
      func.return
    }
  }
}

// -----

// A division by a negative constant is not expanded.
// CHECK-LABEL: mesh.kernel @negative_divisor
// CHECK: %result = arith.divsi %n, %divisor : i32
mesh.device {
  mesh.kernel @negative_divisor <name = "negative_divisor", offsets = [0, 8]>
  mesh.variant @negative_divisor block [8, 1, 1] {
    func.func @negative_divisor(%out: !mesh.ptr, %n: i32) {
      %divisor = arith.constant -3 : i32
      %result = arith.divsi %n, %divisor : i32
      mesh.store global %out, %result : i32
      func.return
    }
  }
}

// -----

// A division by 0 is not expanded.
// CHECK-LABEL: mesh.kernel @zero_divisor
// CHECK: %result = arith.divui %n, %divisor : i32
mesh.device {
  mesh.kernel @zero_divisor <name = "zero_divisor", offsets = [0, 8]>
  mesh.variant @zero_divisor block [8, 1, 1] {
    func.func @zero_divisor(%out: !mesh.ptr, %n: i32) {
      %divisor = arith.constant 0 : i32
      %result = arith.divui %n, %divisor : i32
      mesh.store global %out, %result : i32
      func.return
    }
  }
}

// -----

// A signed 64-bit division by 3 is not expanded: the high product has 32 bits.
// CHECK-LABEL: mesh.kernel @wide_signed
// CHECK: %result = arith.divsi %n, %divisor : i64
mesh.device {
  mesh.kernel @wide_signed <name = "wide_signed", offsets = [0, 8]>
  mesh.variant @wide_signed block [8, 1, 1] {
    func.func @wide_signed(%out: !mesh.ptr, %n: i64) {
      %divisor = arith.constant 3 : i64
      %result = arith.divsi %n, %divisor : i64
      mesh.store global %out, %result : i64
      func.return
    }
  }
}

// -----

// A 64-bit division is not narrowed if its divisor may be 0.
// CHECK-LABEL: mesh.kernel @maybe_zero
// CHECK: %result = arith.divui %dividend, %divisor : i64
mesh.device {
  mesh.kernel @maybe_zero <name = "maybe_zero", offsets = [0, 8, 12]>
  mesh.variant @maybe_zero block [8, 1, 1] {
    func.func @maybe_zero(%out: !mesh.ptr, %n: i32, %m: i32) {
      %dividend = arith.extui %n : i32 to i64
      %divisor = arith.extui %m : i32 to i64
      %result = arith.divui %dividend, %divisor : i64
      mesh.store global %out, %result : i64
      func.return
    }
  }
}

// -----

// A 64-bit division is not narrowed if its dividend may be negative.
// CHECK-LABEL: mesh.kernel @maybe_negative
// CHECK: %result = arith.divsi %dividend, %divisor : i64
mesh.device {
  mesh.kernel @maybe_negative <name = "maybe_negative", offsets = [0, 8]>
  mesh.variant @maybe_negative block [8, 1, 1] {
    func.func @maybe_negative(%out: !mesh.ptr, %n: i32) {
      %dividend = arith.extsi %n : i32 to i64
      %divisor = arith.constant 3 : i64
      %result = arith.divsi %dividend, %divisor : i64
      mesh.store global %out, %result : i64
      func.return
    }
  }
}

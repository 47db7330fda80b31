// RUN: mesh-opt %s -p specialize | filecheck %s

// A small argument keeps 32-bit arithmetic, and one that may reach another buffer gets 64 bits.
// CHECK-LABEL: mesh.variant @by_argument
// CHECK: mesh.offset %near, %{{.*}} : i32
// CHECK: mesh.to_int %far
// CHECK-NOT: mesh.offset
//
// An index of 32 bits from memory saturates, and one of 64 bits is not cut.
// CHECK-LABEL: mesh.variant @by_load
// CHECK: mesh.math "scale"(%word
// CHECK: mesh.to_int %far
mesh.device {
  mesh.kernel @by_argument <name = "by_argument", offsets = [0, 8, 16, 24], blocks = [[1, 1, 1]], any_block = false,
                            facts = {integers = [[16, 8, 1000]], extremes = [[24, 0, 1073741824]]}>
  func.func @by_argument(%near: !mesh.ptr, %far: !mesh.ptr, %small: i64, %large: i64) {
    %bytes = arith.constant 0 : i32
    %0 = mesh.offset %near, %bytes of %small times 4 : i32
    mesh.store generic %0, %bytes : i32
    %1 = mesh.offset %far, %bytes of %large times 4 : i32
    mesh.store generic %1, %bytes : i32
    func.return
  }
  mesh.kernel @by_load <name = "by_load", offsets = [0, 8, 16], blocks = [[1, 1, 1]], any_block = false>
  func.func @by_load(%near: !mesh.ptr, %far: !mesh.ptr, %indices: !mesh.ptr) {
    %word = mesh.load generic %indices : i32
    %extended = arith.extsi %word : i32 to i64
    %0 = mesh.offset %near, %word of %extended times 4 : i32
    mesh.store generic %0, %word : i32
    %long = mesh.load generic %indices : i64
    %1 = mesh.offset %far, %word of %long times 4 : i32
    mesh.store generic %1, %word : i32
    func.return
  }
}

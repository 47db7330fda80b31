// RUN: mesh-opt %s -p specialize --split-input-file | filecheck %s

// With no launch in sight, a kernel gets the shapes that it was given and a generic variant.
// CHECK: mesh.variant @k block [16, 4, 1]
// CHECK: arith.constant 16 : i32
// CHECK: mesh.variant @k {
// CHECK: mesh.index "block_dim.x"
//
// The facts of a launch become constants.
// CHECK: mesh.variant @launched block [8, 1, 1]
// CHECK-DAG: %[[N:.*]] = arith.constant 77 : i32
// CHECK-DAG: %[[BLOCKS:.*]] = arith.constant 5 : i32
// CHECK: arith.addi %[[N]], %[[BLOCKS]]
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0], blocks = [[16, 4, 1]]>
  func.func @k(%out: !mesh.ptr) {
    %width = mesh.index "block_dim.x"
    mesh.store generic %out, %width : i32
    func.return
  }
  mesh.kernel @launched <name = "launched", offsets = [0, 8], blocks = [[8, 1, 1]], any_block = false,
                         facts = {grid = [5, 1, 1], integers = [[8, 4, 77]]}>
  func.func @launched(%out: !mesh.ptr, %n: i32) {
    %blocks = mesh.index "grid_dim.x"
    %sum = arith.addi %n, %blocks : i32
    mesh.store generic %out, %sum : i32
    func.return
  }
}

// -----

// Each shape gets a copy of the callee, and `any_block = false` omits the generic variant.
// CHECK-LABEL: mesh.kernel @two_shapes
// CHECK: mesh.variant @two_shapes block [4, 1, 1]
// CHECK: func.func @get_width
// CHECK-NEXT: arith.constant 4 : i32
// CHECK: mesh.variant @two_shapes block [8, 1, 1]
// CHECK: func.func @get_width
// CHECK-NEXT: arith.constant 8 : i32
// CHECK-NOT: mesh.variant
// CHECK-NOT: func.func
mesh.device {
  mesh.kernel @two_shapes <name = "two_shapes", blocks = [[4, 1, 1], [8, 1, 1]], any_block = false>
  func.func @two_shapes() {
    %result = func.call @get_width() : () -> i32
    func.return
  }
  func.func @get_width() -> i32 {
    %width = mesh.index "block_dim.x"
    func.return %width : i32
  }
}

// -----

// An empty shape and a shape larger than the mesh get no variant, so the generic variant is made.
// CHECK-LABEL: mesh.kernel @invalid_shapes
// CHECK-NEXT: mesh.variant @invalid_shapes {
// CHECK: mesh.index "block_dim.x"
// CHECK-NOT: mesh.variant
mesh.device {
  mesh.kernel @invalid_shapes <name = "invalid_shapes", offsets = [0],
                               blocks = [[0, 1, 1], [4096, 4096, 1]], any_block = false>
  func.func @invalid_shapes(%out: !mesh.ptr) {
    %width = mesh.index "block_dim.x"
    mesh.store generic %out, %width : i32
    func.return
  }
}

// -----

// An argument and a grid size that are not specialization constants stay variable.
// CHECK-LABEL: mesh.kernel @unknown_values
// CHECK: %[[M:.*]] = arith.constant 77 : i32
// CHECK: %blocks = mesh.index "grid_dim.x"
// CHECK-NEXT: %sum = arith.addi %n, %[[M]]
mesh.device {
  mesh.kernel @unknown_values <name = "unknown_values", offsets = [0, 4], blocks = [[8, 1, 1]],
                               any_block = false, facts = {integers = [[4, 4, 77]]}>
  func.func @unknown_values(%n: i32, %m: i32) {
    %blocks = mesh.index "grid_dim.x"
    %sum = arith.addi %n, %m : i32
    func.return
  }
}

// -----

// A kernel that has a variant already gets no other.
// CHECK-LABEL: mesh.kernel @has_variant
// CHECK-NEXT: mesh.variant @has_variant block [4, 1, 1]
// CHECK-NOT: mesh.variant
mesh.device {
  mesh.kernel @has_variant <name = "has_variant", blocks = [[8, 1, 1]]>
  mesh.variant @has_variant block [4, 1, 1] {
    func.func @has_variant() {
      func.return
    }
  }
}

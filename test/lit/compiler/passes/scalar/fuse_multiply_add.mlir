// RUN: mesh-opt %s -p fuse-multiply-add --split-input-file | filecheck %s

mesh.device {
  // CHECK: mesh.math "fma"(%a, %b, %c)
  // CHECK-NOT: arith.addf
  func.func @marked(%a: f32, %b: f32, %c: f32) -> f32 {
    %product = arith.mulf %a, %b fastmath<contract> : f32
    %sum = arith.addf %c, %product : f32
    func.return %sum : f32
  }

  // CHECK: func.func @exact
  // CHECK-NEXT: arith.mulf
  // CHECK-NEXT: arith.addf
  func.func @exact(%a: f32, %b: f32, %c: f32) -> f32 {
    %product = arith.mulf %a, %b : f32
    %sum = arith.addf %c, %product : f32
    func.return %sum : f32
  }
}

// -----

// Halves are fused only if both the product and the sum allow it.
// CHECK-LABEL: @halves
// CHECK: %[[NEGATED:.*]] = arith.xori %a
// CHECK-NEXT: mesh.math "fma.f16"(%[[NEGATED]], %b, %c)
// CHECK-NEXT: mesh.math "fmul.f16"(%a, %b) :
// CHECK-NEXT: mesh.math "fadd.f16"
mesh.device {
  func.func @halves(%a: i16, %b: i16, %c: i16) -> i16 {
    %product = mesh.math "fmul.f16"(%a, %b) fusable : (i16, i16) -> i16
    %difference = mesh.math "fsub.f16"(%c, %product) fusable : (i16, i16) -> i16
    %other = mesh.math "fmul.f16"(%a, %b) fusable : (i16, i16) -> i16
    %sum = mesh.math "fadd.f16"(%other, %difference) : (i16, i16) -> i16
    func.return %sum : i16
  }
}

// -----

// CHECK-LABEL: @flushing
// CHECK: %[[NEGATED:.*]] = arith.negf %c
// CHECK-NEXT: mesh.math "fma.ftz"(%a, %b, %[[NEGATED]])
mesh.device {
  func.func @flushing(%a: f32, %b: f32, %c: f32) -> f32 {
    %product = mesh.math "fmul.ftz"(%a, %b) fusable : (f32, f32) -> f32
    %difference = mesh.math "fsub.ftz"(%product, %c) fusable : (f32, f32) -> f32
    func.return %difference : f32
  }
}

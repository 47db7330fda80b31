// RUN: mesh-opt %s -p narrow-arithmetic,fold | filecheck %s

mesh.device {
  // CHECK-LABEL: @shorts
  // CHECK-NEXT: %[[SUM:.*]] = arith.addi %a, %b : i16
  // CHECK-NEXT: func.return %[[SUM]]
  func.func @shorts(%a: i16, %b: i16) -> i16 {
    %wide_a = arith.extsi %a : i16 to i32
    %wide_b = arith.extui %b : i16 to i32
    %sum = arith.addi %wide_a, %wide_b : i32
    %low = arith.trunci %sum : i32 to i16
    func.return %low : i16
  }

  // The low half of a quotient needs the high halves.
  // CHECK-LABEL: @quotient
  // CHECK: arith.divsi {{.*}} : i32
  func.func @quotient(%a: i32, %b: i32) -> i16 {
    %quotient = arith.divsi %a, %b : i32
    %low = arith.trunci %quotient : i32 to i16
    func.return %low : i16
  }

  // A half can hold 1.5, and not 0.1.
  // CHECK-LABEL: @factors
  // CHECK: mesh.math "fma.f32.f16"(%a, %b, %c)
  // CHECK: mesh.math "fma.f32.f16"(%a,
  // CHECK: mesh.math "fma"
  // CHECK: mesh.math "fma"
  func.func @factors(%a: i16, %b: i16, %c: f32) -> f32 {
    %wide_a = mesh.math "cvt.f32.f16"(%a) : (i16) -> f32
    %wide_b = mesh.math "cvt.f32.f16"(%b) : (i16) -> f32
    %of_other_format = mesh.math "cvt.f32.bf16"(%b) : (i16) -> f32
    %exact = arith.constant 1.5 : f32
    %inexact = arith.constant 0.1 : f32
    %0 = mesh.math "fma"(%wide_a, %wide_b, %c) : (f32, f32, f32) -> f32
    %1 = mesh.math "fma"(%wide_a, %exact, %0) : (f32, f32, f32) -> f32
    %2 = mesh.math "fma"(%wide_a, %inexact, %1) : (f32, f32, f32) -> f32
    %3 = mesh.math "fma"(%wide_a, %of_other_format, %2) : (f32, f32, f32) -> f32
    func.return %3 : f32
  }

  // CHECK-LABEL: @flushing
  // CHECK: mesh.math "fma.f32.bf16.ftz"(%a, %b, %c)
  func.func @flushing(%a: i16, %b: i16, %c: f32) -> f32 {
    %left = mesh.math "cvt.f32.bf16"(%a) : (i16) -> f32
    %right = mesh.math "cvt.f32.bf16"(%b) : (i16) -> f32
    %sum = mesh.math "fma.ftz"(%left, %right, %c) : (f32, f32, f32) -> f32
    func.return %sum : f32
  }
}

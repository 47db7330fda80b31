// RUN: mesh-opt %s -p remove-flushes | filecheck %s

mesh.device {
  // CHECK-LABEL: @flush_before_flushing_instruction
  // CHECK: mesh.math "fmul.ftz"(%a, %b)
  func.func @flush_before_flushing_instruction(%a: f32, %b: f32) -> f32 {
    %zero = arith.constant -0.0 : f32
    %flushed = mesh.math "fadd.ftz"(%a, %zero) : (f32, f32) -> f32
    %product = mesh.math "fmul.ftz"(%flushed, %b) : (f32, f32) -> f32
    func.return %product : f32
  }

  // Adding +0 changes the sign of -0, and a plain instruction does not flush.
  // CHECK-LABEL: @needed_flushes
  // CHECK: mesh.math "fmul.ftz"(%sum, %b)
  // CHECK: mesh.math "log"(%flushed)
  func.func @needed_flushes(%a: f32, %b: f32) -> (f32, f32) {
    %plus = arith.constant 0.0 : f32
    %minus = arith.constant -0.0 : f32
    %sum = mesh.math "fadd.ftz"(%a, %plus) : (f32, f32) -> f32
    %product = mesh.math "fmul.ftz"(%sum, %b) : (f32, f32) -> f32
    %flushed = mesh.math "fadd.ftz"(%a, %minus) : (f32, f32) -> f32
    %logarithm = mesh.math "log"(%flushed) : (f32) -> f32
    func.return %product, %logarithm : f32, f32
  }

  // The product with the smallest normal number may be subnormal.
  // CHECK-LABEL: @never_subnormal
  // CHECK: arith.addf %real, %half
  // CHECK-NEXT: mesh.math "fmul.ftz"
  func.func @never_subnormal(%x: i32) -> f32 {
    %half = arith.constant 0.5 : f32
    %least = arith.constant 1.17549435e-38 : f32
    %real = arith.sitofp %x : i32 to f32
    %centre = mesh.math "fadd.ftz"(%real, %half) : (f32, f32) -> f32
    %scaled = mesh.math "fmul.ftz"(%centre, %least) : (f32, f32) -> f32
    func.return %scaled : f32
  }

  // The reciprocal of 2^127 is subnormal.
  // CHECK-LABEL: @divisions
  // CHECK: %[[QUARTER:.*]] = arith.constant 2.5{{0*}}e-01
  // CHECK-NEXT: mesh.math "fmul.ftz"(%a, %[[QUARTER]])
  // CHECK-NEXT: mesh.math "fdiv.ftz"(%a, %three)
  // CHECK-NEXT: mesh.math "fdiv.ftz"(%a, %huge)
  func.func @divisions(%a: f32) -> (f32, f32, f32) {
    %four = arith.constant 4.0 : f32
    %three = arith.constant 3.0 : f32
    %huge = arith.constant 1.70141183e+38 : f32
    %first = mesh.math "fdiv.ftz"(%a, %four) : (f32, f32) -> f32
    %second = mesh.math "fdiv.ftz"(%a, %three) : (f32, f32) -> f32
    %third = mesh.math "fdiv.ftz"(%a, %huge) : (f32, f32) -> f32
    func.return %first, %second, %third : f32, f32, f32
  }
}

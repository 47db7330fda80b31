// RUN: mesh-opt %s -p integer-coordinates | filecheck %s

mesh.device {
  // floor(n - 0.5) is n - 1. An integer that may be large is clamped first.
  // CHECK-LABEL: func.func @halves
  // CHECK-NOT: floor
  // CHECK: arith.maxsi %n
  // CHECK-NOT: arith.fptosi
  // CHECK: func.return
  func.func @halves(%n: i32) -> i32 {
    %half = arith.constant 0.5 : f32
    %low = arith.constant -100.0 : f32
    %high = arith.constant 100.0 : f32
    %real = arith.sitofp %n : i32 to f32
    %x = arith.subf %real, %half : f32
    %whole = mesh.math "floor"(%x) : (f32) -> f32
    %above = mesh.math "fmax"(%whole, %low) : (f32, f32) -> f32
    %within = mesh.math "fmin"(%above, %high) : (f32, f32) -> f32
    %index = arith.fptosi %within : f32 to i32
    func.return %index : i32
  }

  // Two large integers may each be rounded, and then cancel.
  // CHECK-LABEL: func.func @cancelling
  // CHECK: mesh.math "floor"
  func.func @cancelling(%n: i32, %m: i32) -> i32 {
    %low = arith.constant -100.0 : f32
    %high = arith.constant 100.0 : f32
    %first = arith.sitofp %n : i32 to f32
    %second = arith.sitofp %m : i32 to f32
    %x = arith.subf %first, %second : f32
    %whole = mesh.math "floor"(%x) : (f32) -> f32
    %above = mesh.math "fmax"(%whole, %low) : (f32, f32) -> f32
    %within = mesh.math "fmin"(%above, %high) : (f32, f32) -> f32
    %index = arith.fptosi %within : f32 to i32
    func.return %index : i32
  }
}

// RUN: mesh-opt %s -p unroll --split-input-file | filecheck %s
// RUN: mesh-opt %s -p 'unroll{speed=true}' --split-input-file | filecheck %s --check-prefix SPEED

// With constant indices the array lives in registers.
// CHECK: func.func @k
// CHECK-NOT: mesh.alloca
// CHECK-NOT: cf.cond_br
// CHECK: func.return
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr) {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c3 = arith.constant 3 : i32
      %c4 = arith.constant 4 : i32
      %array = mesh.alloca <size = 12, align = 4, name = "array">
      cf.br ^head(%c0 : i32)
    ^head(%i: i32):
      %more = arith.cmpi slt, %i, %c3 : i32
      cf.cond_br %more, ^body, ^done
    ^body:
      %offset = arith.muli %i, %c4 : i32
      %element = mesh.offset %array, %offset : i32
      mesh.store local %element, %i : i32
      %next = arith.addi %i, %c1 : i32
      cf.br ^head(%next : i32)
    ^done:
      %first = mesh.load local %array : i32
      mesh.store global %out, %first : i32
      func.return
    }
  }
}

// -----

// This loop gains nothing until speed is asked for.
// CHECK: func.func @k
// CHECK: cf.cond_br
// CHECK: mesh.store global
// CHECK-NOT: mesh.store
//
// SPEED-COUNT-3: mesh.store global volatile
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr) {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c3 = arith.constant 3 : i32
      cf.br ^head(%c0 : i32)
    ^head(%i: i32):
      %more = arith.cmpi slt, %i, %c3 : i32
      cf.cond_br %more, ^body, ^done
    ^body:
      mesh.store global volatile %out, %i : i32
      %next = arith.addi %i, %c1 : i32
      cf.br ^head(%next : i32)
    ^done:
      func.return
    }
  }
}

// RUN: mesh-opt %s -p keep-in-registers,promote --split-input-file | filecheck %s

// Neither access is made unless the loop runs.
// CHECK: %[[RUNS:.*]] = arith.cmpi slt, %c0, %n
// CHECK: cf.cond_br %[[RUNS]]
// CHECK: mesh.load global %sum
// CHECK: mesh.load global %element
// CHECK-NOT: global
// CHECK: cf.cond_br %[[RUNS]]
// CHECK: mesh.store global %sum
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8, 16]>
  mesh.variant @k block [1, 1, 1] facts <buffers = [[0, 0], [8, 1]]> {
    func.func @k(%sum: !mesh.ptr, %in: !mesh.ptr, %n: i32) {
      %c0 = arith.constant 0 : i32
      %c4 = arith.constant 4 : i32
      cf.br ^header(%c0 : i32)
    ^header(%k: i32):
      %more = arith.cmpi slt, %k, %n : i32
      cf.cond_br %more, ^body, ^end
    ^body:
      %element = mesh.offset %in, %k : i32
      %value = mesh.load global %element : i32
      %old = mesh.load global %sum : i32
      %new = arith.addi %old, %value : i32
      mesh.store global %sum, %new : i32
      %next = arith.addi %k, %c4 : i32
      cf.br ^header(%next : i32)
    ^end:
      func.return
    }
  }
}

// -----

// The sum may be one of the elements.
// CHECK: mesh.load global %element
// CHECK-NEXT: mesh.load global %sum
// CHECK-NEXT: arith.addi
// CHECK-NEXT: mesh.store global %sum
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8, 16]>
  mesh.variant @k block [1, 1, 1] facts <buffers = [[0, 0], [8, 0]]> {
    func.func @k(%sum: !mesh.ptr, %in: !mesh.ptr, %n: i32) {
      %c0 = arith.constant 0 : i32
      %c4 = arith.constant 4 : i32
      cf.br ^header(%c0 : i32)
    ^header(%k: i32):
      %more = arith.cmpi slt, %k, %n : i32
      cf.cond_br %more, ^body, ^end
    ^body:
      %element = mesh.offset %in, %k : i32
      %value = mesh.load global %element : i32
      %old = mesh.load global %sum : i32
      %new = arith.addi %old, %value : i32
      mesh.store global %sum, %new : i32
      %next = arith.addi %k, %c4 : i32
      cf.br ^header(%next : i32)
    ^end:
      func.return
    }
  }
}

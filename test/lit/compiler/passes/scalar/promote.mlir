// RUN: mesh-opt %s -p promote --split-input-file | filecheck %s

// Each field of a struct becomes a value, and one that differs by path becomes an argument of the block.
// CHECK-NOT: mesh.alloca
// CHECK: ^{{.*}}([[MERGED:%.*]]: i32):
// CHECK: arith.addi [[MERGED]], %n
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %c4 = arith.constant 4 : i32
      %pair = mesh.alloca <size = 8, align = 4, name = "pair">
      %second = mesh.offset %pair, %c4 : i32
      mesh.store generic %pair, %t : i32
      mesh.store generic %second, %n : i32
      %low = arith.cmpi slt, %t, %n : i32
      cf.cond_br %low, ^change, ^join
    ^change:
      mesh.store generic %pair, %c4 : i32
      cf.br ^join
    ^join:
      %a = mesh.load generic %pair : i32
      %b = mesh.load generic %second : i32
      %sum = arith.addi %a, %b : i32
      mesh.store global %out, %sum : i32
      func.return
    }
  }
}

// -----

// An array with a run-time index stays in memory.
// CHECK: mesh.alloca <size = 64
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %array = mesh.alloca <size = 64, align = 4, name = "array">
      %element = mesh.offset %array, %n : i32
      mesh.store generic %element, %t : i32
      %first = mesh.load generic %array : i32
      mesh.store global %out, %first : i32
      func.return
    }
  }
}

// RUN: mesh-opt %s -p 'unroll{most=40}' | filecheck %s --check-prefix ROOMY
// RUN: mesh-opt %s -p 'unroll{most=24}' | filecheck %s --check-prefix TIGHT

// Three copies of the loop are 18 operations, but the division in each will become seven.
// ROOMY-NOT: cf.cond_br
// TIGHT: cf.cond_br
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr, %n: i32) {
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
      %rest = arith.remsi %n, %c3 : i32
      mesh.store local %element, %rest : i32
      %next = arith.addi %i, %c1 : i32
      cf.br ^head(%next : i32)
    ^done:
      %first = mesh.load local %array : i32
      mesh.store global %out, %first : i32
      func.return
    }
  }
}

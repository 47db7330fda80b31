// RUN: mesh-opt %s -p layout-hints --split-input-file | filecheck %s

// CHECK: mesh.variant @k block [8, 8, 1] described
// CHECK: mesh.access <target = "arg0", offset = "4*arg8*thread.y + 4*thread.x", size = 4>
// CHECK: mesh.access <target = "arg0", offset = "unknown", size = 4, store = true>
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 8, 1] {
    func.func @k(%out: !mesh.ptr, %width: i32) {
      %t = mesh.index "thread.x"
      %c4 = arith.constant 4 : i32
      %y = mesh.index "thread.y"
      %row = arith.muli %y, %width : i32
      %index = arith.addi %row, %t : i32
      %offset = arith.muli %index, %c4 : i32
      %element = mesh.offset %out, %offset : i32
      %loaded = mesh.load global %element : i32
      %anywhere = mesh.offset %out, %loaded : i32
      mesh.store global %anywhere, %t : i32
      func.return
    }
  }
}

// -----

// A quotient, a guard and a loop are all kept, and two accesses that differ by a constant share a hint.
// CHECK: mesh.access <target = "arg0", offset = "400*div(thread.x, 3) + 8*loop0", size = 4,
// CHECK-SAME: "-thread.x + 100", "8"
// CHECK-SAME: guards = ["lt(thread.x, 7)"], displacements = [0, 4]>
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%in: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %c3 = arith.constant 3 : i32
      %c4 = arith.constant 4 : i32
      %c7 = arith.constant 7 : i32
      %c8 = arith.constant 8 : i32
      %c100 = arith.constant 100 : i32
      %c400 = arith.constant 400 : i32
      %inside = arith.cmpi slt, %t, %c7 : i32
      cf.cond_br %inside, ^header(%t : i32), ^end
    ^header(%k: i32):
      %more = arith.cmpi slt, %k, %c100 : i32
      cf.cond_br %more, ^body, ^end
    ^body:
      %row = arith.divsi %t, %c3 : i32
      %start = arith.muli %row, %c400 : i32
      %along = arith.subi %k, %t : i32
      %offset = arith.addi %start, %along : i32
      %first = mesh.offset %in, %offset : i32
      %second = mesh.offset %first, %c4 : i32
      %a = mesh.load global %first : i32
      %b = mesh.load global %second : i32
      %next = arith.addi %k, %c8 : i32
      cf.br ^header(%next : i32)
    ^end:
      func.return
    }
  }
}

// RUN: mesh-opt %s -p select-instructions,allocate-registers --split-input-file | filecheck %s

// Both paths that skip the load give 7. It is set once, before the first branch, in the register of the load.
// CHECK: pe.li value = 7 : () -> !pe.reg<[[REGISTER:[0-9]+]]>
// CHECK-NEXT: pe.b
// CHECK-NOT: pe.mov
// CHECK: pe.ld {{.*}} -> !pe.reg<[[REGISTER]]>
// CHECK-NOT: pe.mov
// CHECK: pe.exit
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8, 12]>
  mesh.variant @k {
    func.func @k(%p: !mesh.ptr, %a: i32, %b: i32) {
      %c0 = arith.constant 0 : i32
      %first = arith.cmpi ne, %a, %c0 : i32
      cf.cond_br %first, ^inner, ^outer_default
    ^outer_default:
      %outer_value = arith.constant 7 : i32
      cf.br ^done(%outer_value : i32)
    ^inner:
      %second = arith.cmpi ne, %b, %c0 : i32
      cf.cond_br %second, ^load, ^inner_default
    ^inner_default:
      %inner_value = arith.constant 7 : i32
      cf.br ^done(%inner_value : i32)
    ^load:
      %loaded = mesh.load global %p : i32
      cf.br ^done(%loaded : i32)
    ^done(%x: i32):
      mesh.store global %p, %x : i32
      func.return
    }
  }
}

// -----

// Two block arguments get one default each before the branch.
// CHECK-LABEL: mesh.kernel @two_arguments
// CHECK-DAG: pe.li value = 7
// CHECK-DAG: pe.li value = 9
// CHECK: pe.bne
// CHECK-NOT: pe.li
mesh.device {
  mesh.kernel @two_arguments <name = "two_arguments", offsets = [0, 8]>
  mesh.variant @two_arguments {
    func.func @two_arguments(%out: !mesh.ptr, %n: i32) {
      %c0 = arith.constant 0 : i32
      %is_set = arith.cmpi ne, %n, %c0 : i32
      cf.cond_br %is_set, ^load, ^default
    ^default:
      %c7 = arith.constant 7 : i32
      %c9 = arith.constant 9 : i32
      cf.br ^done(%c7, %c9 : i32, i32)
    ^load:
      %loaded = mesh.load global %out : i32
      cf.br ^done(%loaded, %n : i32, i32)
    ^done(%x: i32, %y: i32):
      mesh.store global %out, %x : i32
      mesh.store global %out, %y : i32
      func.return
    }
  }
}

// -----

// Three defaults would cost more than the branch penalty of 2 cycles, so none is hoisted.
// CHECK-LABEL: mesh.kernel @three_arguments
// CHECK-NOT: pe.li
// CHECK: pe.bne
// CHECK: pe.li value = 7
mesh.device {
  mesh.kernel @three_arguments <name = "three_arguments", offsets = [0, 8]>
  mesh.variant @three_arguments {
    func.func @three_arguments(%out: !mesh.ptr, %n: i32) {
      %c0 = arith.constant 0 : i32
      %is_set = arith.cmpi ne, %n, %c0 : i32
      cf.cond_br %is_set, ^load, ^default
    ^default:
      %c7 = arith.constant 7 : i32
      %c8 = arith.constant 8 : i32
      %c9 = arith.constant 9 : i32
      cf.br ^done(%c7, %c8, %c9 : i32, i32, i32)
    ^load:
      %loaded = mesh.load global %out : i32
      cf.br ^done(%loaded, %n, %n : i32, i32, i32)
    ^done(%x: i32, %y: i32, %z: i32):
      mesh.store global %out, %x : i32
      mesh.store global %out, %y : i32
      mesh.store global %out, %z : i32
      func.return
    }
  }
}

// -----

// A constant from a block that has other instructions is not hoisted.
// CHECK-LABEL: mesh.kernel @nonempty_block
// CHECK-NOT: pe.li
// CHECK: pe.bne
// CHECK: pe.li value = 7
mesh.device {
  mesh.kernel @nonempty_block <name = "nonempty_block", offsets = [0, 8]>
  mesh.variant @nonempty_block {
    func.func @nonempty_block(%out: !mesh.ptr, %n: i32) {
      %c0 = arith.constant 0 : i32
      %is_set = arith.cmpi ne, %n, %c0 : i32
      cf.cond_br %is_set, ^load, ^store
    ^store:
      mesh.store global %out, %n : i32
      %c7 = arith.constant 7 : i32
      cf.br ^done(%c7 : i32)
    ^load:
      %loaded = mesh.load global %out : i32
      cf.br ^done(%loaded : i32)
    ^done(%x: i32):
      mesh.store global %out, %x : i32
      func.return
    }
  }
}

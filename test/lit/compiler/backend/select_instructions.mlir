// RUN: mesh-opt %s -p select-instructions --verify-diagnostics --split-input-file | filecheck %s

// A constant is a literal, a 64-bit value takes two registers, and a comparison joins its branch.
// CHECK: pe.func @k
// CHECK: pe.xor.i %{{.*}}, value = 7
// CHECK: %{{.*}}, %{{.*}} = pe.ld.d
// CHECK: pe.{{bslt|bsge}}
// CHECK: pe.st.d {{.*}}offset = 8
// CHECK: pe.exit
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    mesh.placement <block = [8, 1, 1]> word_hops 0
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %c7 = arith.constant 7 : i32
      %c8 = arith.constant 8 : i32
      %mixed = arith.xori %t, %c7 : i32
      %wide = mesh.load global %out : i64
      %low = arith.cmpi slt, %mixed, %n : i32
      cf.cond_br %low, ^store, ^done
    ^store:
      %next = mesh.offset %out, %c8 : i32
      mesh.store global %next, %wide : i64
      cf.br ^done
    ^done:
      func.return
    }
  }
}

// -----

// An operation on two variables takes registers, and an unused pure operation is erased.
// CHECK-LABEL: mesh.kernel @register_operands
// CHECK: %[[N:.*]] = pe.param word = 2
// CHECK-NEXT: %[[M:.*]] = pe.param word = 3
// CHECK-NEXT: %[[RESULT:.*]] = pe.xor %[[N]], %[[M]] :
// CHECK-NEXT: pe.st %{{.*}}, %{{.*}}, %[[RESULT]] :
// CHECK-NEXT: pe.exit
mesh.device {
  mesh.kernel @register_operands <name = "register_operands", offsets = [0, 8, 12]>
  mesh.variant @register_operands {
    func.func @register_operands(%out: !mesh.ptr, %n: i32, %m: i32) {
      %result = arith.xori %n, %m : i32
      %unused = arith.muli %n, %m : i32
      mesh.store global %out, %result : i32
      func.return
    }
  }
}

// -----

// A function that is not called is erased.
// CHECK-LABEL: mesh.kernel @uncalled_function
// CHECK: pe.func @uncalled_function
// CHECK-NOT: copy_value
mesh.device {
  mesh.kernel @uncalled_function <name = "uncalled_function">
  mesh.variant @uncalled_function {
    func.func @uncalled_function() {
      func.return
    }
    func.func @copy_value(%v: i32) -> i32 {
      func.return %v : i32
    }
  }
}

// -----

// A copy is an error that names the missing pass.
// CHECK: mesh.copy has not been lowered: it needs the pass `expand-copies`
mesh.device {
  mesh.kernel @unlowered_copy <name = "unlowered_copy", offsets = [0, 8]>
  mesh.variant @unlowered_copy {
    func.func @unlowered_copy(%out: !mesh.ptr, %in: !mesh.ptr) {
      mesh.copy %out, %in size 8 align 4
      func.return
    }
  }
}

// -----

// A communication op is an error that names the missing pass.
// CHECK: mesh.send has not been lowered: it needs the pass `lower-to-messages`
mesh.device {
  mesh.kernel @unlowered_send <name = "unlowered_send", offsets = [0]>
  mesh.variant @unlowered_send block [8, 1, 1] keeps_shape {
    func.func @unlowered_send(%n: i32) {
      mesh.send %n to %n : i32
      func.return
    }
  }
}

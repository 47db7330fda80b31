// RUN: mesh-opt %s -p insert-waits --split-input-file | filecheck %s

// One wait serves both loads, and comes after the work that needs neither.
// CHECK: pe.ld
// CHECK-NEXT: pe.ld
// CHECK-NEXT: pe.li
// CHECK-NEXT: pe.wait
// CHECK-NEXT: pe.mad
// CHECK-NEXT: pe.st
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k {
    pe.func @k frame 0 {
      %low = pe.param word = 0 : () -> !pe.reg<1>
      %high = pe.param word = 1 : () -> !pe.reg<2>
      %a = pe.ld %low, %high : (!pe.reg<1>, !pe.reg<2>) -> !pe.reg<3>
      %b = pe.ld %low, %high, offset = 4 : (!pe.reg<1>, !pe.reg<2>) -> !pe.reg<4>
      %c = pe.li value = 9 : () -> !pe.reg<5>
      %sum = pe.mad %a, %b, %c : (!pe.reg<3>, !pe.reg<4>, !pe.reg<5>) -> !pe.reg<3>
      pe.st %low, %high, %sum : (!pe.reg<1>, !pe.reg<2>, !pe.reg<3>) -> ()
      pe.exit
    }
  }
}

// -----

// An instruction that overwrites the register of a pending load waits for it.
// CHECK-LABEL: mesh.kernel @write_after_write
// CHECK: pe.ld
// CHECK-NEXT: pe.wait
// CHECK-NEXT: pe.li
// CHECK-NEXT: pe.exit
mesh.device {
  mesh.kernel @write_after_write <name = "write_after_write">
  mesh.variant @write_after_write {
    pe.func @write_after_write frame 0 {
      %low = pe.param word = 0 : () -> !pe.reg<1>
      %high = pe.param word = 1 : () -> !pe.reg<2>
      %a = pe.ld %low, %high : (!pe.reg<1>, !pe.reg<2>) -> !pe.reg<3>
      %b = pe.li value = 9 : () -> !pe.reg<3>
      pe.exit
    }
  }
}

// -----

// A control instruction waits for every pending load, and an independent store does not.
// CHECK-LABEL: mesh.kernel @control_transfer
// CHECK: pe.ld
// CHECK-NEXT: pe.st
// CHECK-NEXT: pe.wait
// CHECK-NEXT: pe.exit
mesh.device {
  mesh.kernel @control_transfer <name = "control_transfer">
  mesh.variant @control_transfer {
    pe.func @control_transfer frame 0 {
      %low = pe.param word = 0 : () -> !pe.reg<1>
      %high = pe.param word = 1 : () -> !pe.reg<2>
      %a = pe.ld %low, %high : (!pe.reg<1>, !pe.reg<2>) -> !pe.reg<3>
      pe.st %low, %high, %low : (!pe.reg<1>, !pe.reg<2>, !pe.reg<1>) -> ()
      pe.exit
    }
  }
}

// -----

// No wait is added after an existing wait.
// CHECK-LABEL: mesh.kernel @existing_wait
// CHECK: pe.ld
// CHECK-NEXT: pe.wait
// CHECK-NEXT: pe.mad
// CHECK-NEXT: pe.exit
mesh.device {
  mesh.kernel @existing_wait <name = "existing_wait">
  mesh.variant @existing_wait {
    pe.func @existing_wait frame 0 {
      %low = pe.param word = 0 : () -> !pe.reg<1>
      %high = pe.param word = 1 : () -> !pe.reg<2>
      %a = pe.ld %low, %high : (!pe.reg<1>, !pe.reg<2>) -> !pe.reg<3>
      pe.wait : () -> ()
      %sum = pe.mad %a, %a, %a : (!pe.reg<3>, !pe.reg<3>, !pe.reg<3>) -> !pe.reg<4>
      pe.exit
    }
  }
}

// -----

// A load into the zero register does not delay a read of that register.
// CHECK-LABEL: mesh.kernel @zero_register
// CHECK: pe.ld
// CHECK-NEXT: pe.st
// CHECK-NEXT: pe.wait
// CHECK-NEXT: pe.exit
mesh.device {
  mesh.kernel @zero_register <name = "zero_register">
  mesh.variant @zero_register {
    pe.func @zero_register frame 0 {
      %zero = pe.fixed : !pe.reg<0>
      %low = pe.param word = 0 : () -> !pe.reg<1>
      %high = pe.param word = 1 : () -> !pe.reg<2>
      %a = pe.ld %low, %high : (!pe.reg<1>, !pe.reg<2>) -> !pe.reg<0>
      pe.st %low, %high, %zero : (!pe.reg<1>, !pe.reg<2>, !pe.reg<0>) -> ()
      pe.exit
    }
  }
}

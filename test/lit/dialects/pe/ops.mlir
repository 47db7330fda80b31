// RUN: mesh-opt %s | mesh-opt --print-op-generic | mesh-opt | filecheck %s

mesh.device {
  mesh.kernel @k <name = "k">
  // CHECK: mesh.variant @k {
  mesh.variant @k {
    // CHECK: pe.func @k frame 0 {
    pe.func @k frame 0 {
      // CHECK: %zero = pe.fixed : !pe.reg<0>
      %zero = pe.fixed : !pe.reg<0>
      // CHECK: %t = pe.special which = "thread.x" : () -> !pe.reg
      %t = pe.special which = "thread.x" : () -> !pe.reg
      // CHECK: %low, %high = pe.clock : () -> (!pe.reg<1>, !pe.reg<2>)
      %low, %high = pe.clock : () -> (!pe.reg<1>, !pe.reg<2>)
      // CHECK: %sum = pe.add.i %t, value = -1 : (!pe.reg) -> !pe.reg
      %sum = pe.add.i %t, value = -1 : (!pe.reg) -> !pe.reg
      // CHECK: pe.st %low, %high, %sum, offset = 8 : (!pe.reg<1>, !pe.reg<2>, !pe.reg) -> ()
      pe.st %low, %high, %sum, offset = 8 : (!pe.reg<1>, !pe.reg<2>, !pe.reg) -> ()
      // CHECK: pe.beq %t, %zero, ^yes, ^no : (!pe.reg, !pe.reg<0>) -> ()
      pe.beq %t, %zero, ^yes, ^no : (!pe.reg, !pe.reg<0>) -> ()
  ^yes:
      // CHECK: pe.trap kind = "assert"
      pe.trap kind = "assert"
  ^no:
      // CHECK: pe.exit
      pe.exit
    }
  }
}

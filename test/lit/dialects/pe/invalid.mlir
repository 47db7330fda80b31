// RUN: mesh-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK: it takes 2 registers
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k {
    pe.func @k frame 0 {
      %a = pe.li value = 1 : () -> !pe.reg
      %b = pe.add %a : (!pe.reg) -> !pe.reg
      pe.exit
    }
  }
}

// -----

// CHECK: it gives 2 registers
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k {
    pe.func @k frame 0 {
      %a = pe.li value = 1 : () -> !pe.reg
      %b = pe.clock : () -> !pe.reg
      pe.exit
    }
  }
}

// -----

// CHECK: its values must be registers
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k {
    pe.func @k frame 0 {
      %a = pe.li value = 1 : () -> !pe.reg
      %b = pe.mov %a : (!pe.reg) -> i32
      pe.exit
    }
  }
}

// -----

// CHECK: 'value' is missing
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k {
    pe.func @k frame 0 {
      %a = pe.li value = 1 : () -> !pe.reg
      %b = "pe.li"() : () -> !pe.reg
      pe.exit
    }
  }
}

// -----

// CHECK: 'channel' does not fit its 12 bits
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k {
    pe.func @k frame 0 {
      %a = pe.li value = 1 : () -> !pe.reg
      pe.send %a, channel = 4096 : (!pe.reg) -> ()
      pe.exit
    }
  }
}

// -----

// CHECK: it has 2 successors
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k {
    pe.func @k frame 0 {
      %a = pe.li value = 1 : () -> !pe.reg
      pe.beq %a, %a, ^next : (!pe.reg, !pe.reg) -> ()
      ^next:
      pe.exit
    }
  }
}

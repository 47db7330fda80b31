// RUN: mesh-opt %s -p overlap-streams --split-input-file | filecheck %s

mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [2, 1, 1] {
    mesh.placement <block = [2, 1, 1]> word_hops 0
    mesh.channel <name = "c", axis = 0, optional = true>
    func.func @k() {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c8 = arith.constant 8 : i32
      %x = mesh.alloca <size = 32, align = 4, name = "x">
      %y = mesh.alloca <size = 32, align = 4, name = "y">

      // The loop does not touch x, and the load after it does.
      // CHECK: mesh.stream background %c8(%x
      // CHECK: mesh.store local %y
      // CHECK: mesh.stream_wait
      // CHECK-NEXT: mesh.load local %x
      mesh.stream %c8(%x, %c0 : !mesh.ptr, i32) <operation = "mov", parts = [
        {mode = "memory", stride = 4}, {mode = "channel", channel = "c"}]>
      cf.br ^head(%c0 : i32)
    ^head(%i: i32):
      %more = arith.cmpi slt, %i, %c8 : i32
      cf.cond_br %more, ^body, ^done
    ^body:
      mesh.store local %y, %i : i32
      %next = arith.addi %i, %c1 : i32
      cf.br ^head(%next : i32)
    ^done:
      %first = mesh.load local %x : i32

      // What is being sent may be read, and not written.
      // CHECK: mesh.stream background %c8(%c0, %x
      // CHECK: mesh.stream %c8(%y, %x
      // CHECK: mesh.stream_wait
      // CHECK-NEXT: mesh.store local %x
      mesh.stream %c8(%c0, %x : i32, !mesh.ptr) <operation = "mov", parts = [
        {mode = "channel", channel = "c"}, {mode = "memory", stride = 4}]>
      mesh.stream %c8(%y, %x : !mesh.ptr, !mesh.ptr) <operation = "mov", parts = [
        {mode = "memory", stride = 4}, {mode = "memory", stride = 4}]>
      mesh.store local %x, %first : i32

      // Nothing is left to do beside this one.
      // CHECK-NEXT: mesh.stream %c8(%c0, %y
      // CHECK-NOT: mesh.stream_wait
      mesh.stream %c8(%c0, %y : i32, !mesh.ptr) <operation = "mov", parts = [
        {mode = "channel", channel = "c"}, {mode = "memory", stride = 4}]>
      func.return
    }
  }
}

// -----

// The wait is inserted before a conditional branch.
// CHECK-LABEL: mesh.kernel @wait_before_branch
// CHECK: mesh.stream background %c8(%x
// CHECK: mesh.stream %c8(%y, %z
// CHECK: mesh.stream_wait
// CHECK-NEXT: cf.cond_br
mesh.device {
  mesh.kernel @wait_before_branch <name = "wait_before_branch", offsets = [0]>
  mesh.variant @wait_before_branch block [2, 1, 1] {
    mesh.placement <block = [2, 1, 1]> word_hops 0
    mesh.channel <name = "c", axis = 0, optional = true>
    func.func @wait_before_branch(%flag: i1) {
      %c0 = arith.constant 0 : i32
      %c8 = arith.constant 8 : i32
      %x = mesh.alloca <size = 32, align = 4, name = "x">
      %y = mesh.alloca <size = 32, align = 4, name = "y">
      %z = mesh.alloca <size = 32, align = 4, name = "z">
      mesh.stream %c8(%x, %c0 : !mesh.ptr, i32) <operation = "mov", parts = [
        {mode = "memory", stride = 4}, {mode = "channel", channel = "c"}]>
      mesh.stream %c8(%y, %z : !mesh.ptr, !mesh.ptr) <operation = "mov", parts = [
        {mode = "memory", stride = 4}, {mode = "memory", stride = 4}]>
      cf.cond_br %flag, ^store, ^done
    ^store:
      mesh.store local %y, %c0 : i32
      cf.br ^done
    ^done:
      func.return
    }
  }
}

// -----

// A receive stays synchronous if the next operation reads its target.
// CHECK-LABEL: mesh.kernel @read_after_write
// CHECK: mesh.stream %c8(%x
// CHECK-NOT: mesh.stream_wait
mesh.device {
  mesh.kernel @read_after_write <name = "read_after_write">
  mesh.variant @read_after_write block [2, 1, 1] {
    mesh.placement <block = [2, 1, 1]> word_hops 0
    mesh.channel <name = "c", axis = 0, optional = true>
    func.func @read_after_write() {
      %c0 = arith.constant 0 : i32
      %c8 = arith.constant 8 : i32
      %x = mesh.alloca <size = 32, align = 4, name = "x">
      %y = mesh.alloca <size = 32, align = 4, name = "y">
      %z = mesh.alloca <size = 32, align = 4, name = "z">
      mesh.stream %c8(%x, %c0 : !mesh.ptr, i32) <operation = "mov", parts = [
        {mode = "memory", stride = 4}, {mode = "channel", channel = "c"}]>
      mesh.stream %c8(%y, %x : !mesh.ptr, !mesh.ptr) <operation = "mov", parts = [
        {mode = "memory", stride = 4}, {mode = "memory", stride = 4}]>
      func.return
    }
  }
}

// -----

// A receive stays synchronous if a barrier precedes the independent work.
// CHECK-LABEL: mesh.kernel @barrier
// CHECK: mesh.stream %c8(%x
// CHECK-NOT: mesh.stream_wait
mesh.device {
  mesh.kernel @barrier <name = "barrier">
  mesh.variant @barrier block [2, 1, 1] {
    mesh.placement <block = [2, 1, 1]> word_hops 0
    mesh.channel <name = "c", axis = 0, optional = true>
    func.func @barrier() {
      %c0 = arith.constant 0 : i32
      %c8 = arith.constant 8 : i32
      %x = mesh.alloca <size = 32, align = 4, name = "x">
      %y = mesh.alloca <size = 32, align = 4, name = "y">
      %z = mesh.alloca <size = 32, align = 4, name = "z">
      mesh.stream %c8(%x, %c0 : !mesh.ptr, i32) <operation = "mov", parts = [
        {mode = "memory", stride = 4}, {mode = "channel", channel = "c"}]>
      mesh.barrier
      mesh.stream %c8(%y, %z : !mesh.ptr, !mesh.ptr) <operation = "mov", parts = [
        {mode = "memory", stride = 4}, {mode = "memory", stride = 4}]>
      func.return
    }
  }
}

// -----

// A receive stays synchronous if the independent work takes fewer than 8 cycles.
// CHECK-LABEL: mesh.kernel @below_threshold
// CHECK: mesh.stream %c8(%x
// CHECK-NOT: mesh.stream_wait
mesh.device {
  mesh.kernel @below_threshold <name = "below_threshold">
  mesh.variant @below_threshold block [2, 1, 1] {
    mesh.placement <block = [2, 1, 1]> word_hops 0
    mesh.channel <name = "c", axis = 0, optional = true>
    func.func @below_threshold() {
      %c0 = arith.constant 0 : i32
      %c8 = arith.constant 8 : i32
      %x = mesh.alloca <size = 32, align = 4, name = "x">
      %y = mesh.alloca <size = 32, align = 4, name = "y">
      %z = mesh.alloca <size = 32, align = 4, name = "z">
      mesh.stream %c8(%x, %c0 : !mesh.ptr, i32) <operation = "mov", parts = [
        {mode = "memory", stride = 4}, {mode = "channel", channel = "c"}]>
      mesh.store local %y, %c0 : i32
      func.return
    }
  }
}

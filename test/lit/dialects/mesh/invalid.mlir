// RUN: mesh-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK: the size or the alignment is impossible
mesh.device {
  func.func @f() {
    %a = mesh.alloca <size = 4, align = 3>
    func.return
  }
}

// -----

// CHECK: only numbers and pointers can be loaded
mesh.device {
  func.func @f(%p: !mesh.ptr) {
    %a = mesh.load global %p : index
    func.return
  }
}

// -----

// CHECK: only numbers and pointers can be stored
mesh.device {
  func.func @f(%p: !mesh.ptr) {
    %a = arith.constant 0 : index
    mesh.store global %p, %a : index
    func.return
  }
}

// -----

// CHECK: the operation must be one of
mesh.device {
  func.func @f(%p: !mesh.ptr, %n: i32) {
    %a = mesh.atomic "nand" %p, %n : i32 -> i32
    func.return
  }
}

// -----

// CHECK: `cas` alone takes a replacement
mesh.device {
  func.func @f(%p: !mesh.ptr, %n: i32) {
    %a = mesh.atomic "cas" %p, %n : i32 -> i32
    func.return
  }
}

// -----

// CHECK: the values must have one type
mesh.device {
  func.func @f(%p: !mesh.ptr, %n: i32) {
    %a = mesh.atomic "add" %p, %n : i32 -> i64
    func.return
  }
}

// -----

// CHECK: `fadd` needs floats
mesh.device {
  func.func @f(%p: !mesh.ptr, %n: i32) {
    %a = mesh.atomic "fadd" %p, %n : i32 -> i32
    func.return
  }
}

// -----

// CHECK: the index must be one of
mesh.device {
  func.func @f() {
    %a = mesh.index "thread.w"
    func.return
  }
}

// -----

// CHECK: there is no such arithmetic instruction
mesh.device {
  func.func @f(%n: i32) {
    %a = mesh.math "gcd"(%n, %n) : (i32, i32) -> i32
    func.return
  }
}

// -----

// CHECK: its types must be f32, f32
mesh.device {
  func.func @f(%n: i32) {
    %a = mesh.math "sqrt"(%n) : (i32) -> f32
    func.return
  }
}

// -----

// CHECK: the kind must be one of
mesh.device {
  func.func @f() {
    mesh.trap "oops"
  ^unreachable:
    func.return
  }
}

// -----

// CHECK: it gives a count exactly when it takes a vote
mesh.device {
  func.func @f(%n: i32) {
    "mesh.barrier"(%n) : (i32) -> ()
    func.return
  }
}

// -----

// CHECK: the element's size or alignment is impossible
mesh.device {
  func.func @f(%p: !mesh.ptr, %n: i32) {
    mesh.exchange %p, %p radius %n <size = 6, align = 4>
    func.return
  }
}

// -----

// CHECK: the elements must be of kind
mesh.device {
  func.func @f(%p: !mesh.ptr, %n: i32) {
    mesh.reduce_n %p count %n with %n along %n <size = 4, align = 4>
    func.return
  }
}

// -----

// CHECK: there is no channel 'east'
mesh.device {
  func.func @f(%n: i32) {
    mesh.channel_send "east", %n : i32
    func.return
  }
}

// -----

// CHECK: there is no stream operation 'fdiv'
mesh.device {
  func.func @f(%p: !mesh.ptr, %n: i32) {
    mesh.stream %n(%p : !mesh.ptr) <operation = "fdiv", parts = [{mode = "memory"}]>
    func.return
  }
}

// -----

// CHECK: `mov` has 2 parts
mesh.device {
  func.func @f(%p: !mesh.ptr, %n: i32) {
    mesh.stream %n(%p : !mesh.ptr) <operation = "mov", parts = [{mode = "memory"}]>
    func.return
  }
}

// -----

// CHECK: the parts in memory are the pointers
mesh.device {
  func.func @f(%p: !mesh.ptr, %n: i32) {
    mesh.stream %n(%p, %n : !mesh.ptr, i32) <operation = "mov", parts = [{mode = "memory"}, {mode = "memory"}]>
    func.return
  }
}

// -----

// CHECK: only a fold has a result
mesh.device {
  func.func @f(%p: !mesh.ptr, %n: i32) {
    mesh.stream %n(%n, %p : i32, !mesh.ptr) <operation = "mov", parts = [{mode = "register"}, {mode = "memory"}]>
    func.return
  }
}

// -----

// CHECK: uses a value that is not defined on every path
mesh.device {
  func.func @f(%n: i32) {
    %low = arith.cmpi slt, %n, %n : i32
    cf.cond_br %low, ^one, ^join
  ^one:
    %a = arith.addi %n, %n : i32
    cf.br ^join
  ^join:
    %b = arith.addi %a, %a : i32
    func.return
  }
}

// -----

// CHECK: type mismatch for bb argument #0 of successor #0
mesh.device {
  func.func @f(%x: f32) {
    cf.br ^next(%x : f32)
  ^next(%a: i32):
    func.return
  }
}

// -----

// CHECK: it can run only on the device
func.func @main() {
  mesh.barrier
  func.return
}

// -----

// CHECK: the contents are larger than the global
mesh.global <name = "g", size = 1, contents = "0102">

// -----

// CHECK: a module has one mesh.device
mesh.device {
  mesh.global <name = "a", size = 1>
}
mesh.device {
  mesh.global <name = "b", size = 1>
}

// -----

// CHECK: there is no function @k
mesh.device {
  mesh.kernel @k <name = "k">
}

// -----

// CHECK: each argument needs an offset
mesh.device {
  mesh.kernel @k <name = "k">
  func.func @k(%n: i32) {
    func.return
  }
}

// -----

// CHECK: a kernel returns nothing
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  func.func @k(%n: i32) -> i32 {
    func.return %n : i32
  }
}

// -----

// CHECK: a block shape is three positive sizes
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 0, 1] {
    func.func @k() {
      func.return
    }
  }
}

// -----

// CHECK: the row must divide the number of threads
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [8, 1, 1] row 3 {
    func.func @k() {
      func.return
    }
  }
}

// -----

// CHECK: a variant needs an entry function
mesh.device {
  mesh.variant @k {
    mesh.memories <>
  }
}

// -----

// CHECK: it places a block of another shape
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [8, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    func.func @k() {
      func.return
    }
  }
}

// -----

// CHECK: a channel needs a placement
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.channel <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[1, 1, 0, 0]]}]>
    func.func @k() {
      func.return
    }
  }
}

// -----

// CHECK: two channels have the same name
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.channel <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[1, 1, 0, 0]]}]>
    mesh.channel <name = "a", axis = 0, flows = [{senders = [1, 1, 1], to = [[1, 1, 0, 0]]}]>
    func.func @k() {
      func.return
    }
  }
}

// -----

// CHECK: channel 'a' has a receiver off the block
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.channel <name = "a", axis = 0, flows = [{senders = [3, 1, 1], to = [[1, 1, 0, 0]]}]>
    func.func @k() {
      func.return
    }
  }
}

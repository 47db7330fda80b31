// RUN: mesh-opt %s -p fold --split-input-file | filecheck %s

// CHECK: func.func @k
// CHECK-NEXT: [[SIX:%.*]] = arith.constant 6 : i32
// CHECK-NEXT: mesh.store global %out, [[SIX]]
// CHECK-NEXT: func.return
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %c0 = arith.constant 0 : i32
      %c2 = arith.constant 2 : i32
      %c3 = arith.constant 3 : i32
      %six = arith.muli %c2, %c3 : i32
      %nothing = arith.muli %t, %c0 : i32
      %value = arith.addi %six, %nothing : i32
      %always = arith.cmpi slt, %c2, %c3 : i32
      cf.cond_br %always, ^yes, ^no
    ^yes:
      mesh.store global %out, %value : i32
      func.return
    ^no:
      mesh.trap "trap"
    }
  }
}

// -----

// x * 0 is not 0 for a float, and x + 0 is not x when x is -0.
// CHECK: arith.mulf
// CHECK: arith.addf
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr, %x: f32) {
      %zero = arith.constant 0.0 : f32
      %product = arith.mulf %x, %zero : f32
      %sum = arith.addf %product, %zero : f32
      mesh.store global %out, %sum : f32
      func.return
    }
  }
}

// -----

// A function goes with its last call.
// CHECK: func.func @k
// CHECK-NOT: @helper
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [8, 1, 1] {
    func.func @k() {
      %never = arith.constant false
      cf.cond_br %never, ^call, ^done
    ^call:
      func.call @helper() : () -> ()
      cf.br ^done
    ^done:
      func.return
    }
    func.func @helper() {
      func.return
    }
  }
}

// RUN: mesh-opt %s -p cse --split-input-file | filecheck %s

// A repeated sum, in either order, and a repeated load are reused.
// CHECK: %a = arith.addi
// CHECK-NEXT: %x = mesh.load
// CHECK-NEXT: %sum = arith.addi %x, %x
// CHECK-NEXT: %product = arith.muli %a, %a
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %a = arith.addi %t, %n : i32
      %b = arith.addi %n, %t : i32
      %x = mesh.load global %out : i32
      %y = mesh.load global %out : i32
      %sum = arith.addi %x, %y : i32
      %product = arith.muli %a, %b : i32
      mesh.store global %out, %sum : i32
      mesh.store global %out, %product : i32
      func.return
    }
  }
}

// -----

// Another thread may write between two loads that a barrier parts, and at any time if they are volatile.
// CHECK: %x = mesh.load global %out
// CHECK-NEXT: mesh.barrier
// CHECK-NEXT: %y = mesh.load global %out
// CHECK-NEXT: %v = mesh.load global volatile
// CHECK-NEXT: %w = mesh.load global volatile
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr) {
      %x = mesh.load global %out : i32
      mesh.barrier
      %y = mesh.load global %out : i32
      %v = mesh.load global volatile %out : i32
      %w = mesh.load global volatile %out : i32
      %sum = arith.addi %x, %y : i32
      mesh.store global %out, %sum : i32
      func.return
    }
  }
}

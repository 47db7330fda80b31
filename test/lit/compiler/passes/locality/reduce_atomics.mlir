// RUN: mesh-opt %s -p reduce-atomics,promote --split-input-file | filecheck %s

// CHECK-NOT: mesh.atomic
// CHECK: %[[TOTAL:.*]] = mesh.allreduce
// CHECK: cf.cond_br
// CHECK: mesh.atomic "add" %{{.*}}, %[[TOTAL]]
// CHECK: mesh.barrier
mesh.device {
  mesh.shared @s <size = 4, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 8, 1] {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %s = mesh.address @s
      %old = mesh.atomic "add" %s, %t : i32 -> i32
      mesh.barrier
      func.return
    }
  }
}

// -----

// This one looks at the word before the barrier.
// CHECK: func.func @k
// CHECK-NOT: mesh.allreduce
// CHECK: mesh.atomic "add" %s, %t
mesh.device {
  mesh.shared @s <size = 4, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 8, 1] {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %s = mesh.address @s
      %old = mesh.atomic "add" %s, %t : i32 -> i32
      %seen = mesh.load shared %s : i32
      mesh.barrier
      func.return
    }
  }
}

// RUN: mesh-opt %s -p choose-networks,lower-to-messages --split-input-file | filecheck %s

// A shift by a variable distance is a send and a receive with one tag.
// CHECK-NOT: mesh.shift
// CHECK: mesh.message_send {{.*}} tag [[TAG:[0-9]+]]
// CHECK: mesh.message_recv from {{.*}} tag [[TAG]]
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] keeps_shape {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %v = mesh.shift %t by %n, %c0 edge %c0 : i32
      mesh.store global %out, %v : i32
      func.return
    }
  }
}

// -----

// A FIFO send and a FIFO receive are one message each, with tag 0.
// CHECK-LABEL: mesh.kernel @fifo
// CHECK: mesh.message_send {{.*}}%value{{.*}} tag 0
// CHECK-NOT: mesh.message_send
// CHECK: %[[WORD:.*]] = mesh.message_recv from {{.*}} tag 0
// CHECK-NEXT: mesh.store global %out, %[[WORD]]
mesh.device {
  mesh.kernel @fifo <name = "fifo", offsets = [0, 8, 12]>
  mesh.variant @fifo block [8, 1, 1] keeps_shape {
    func.func @fifo(%out: !mesh.ptr, %value: i32, %direction: i32) {
      mesh.send %value to %direction : i32
      %received = mesh.recv from %direction : i32
      mesh.store global %out, %received : i32
      func.return
    }
  }
}

// -----

// An allreduce is a reduction (tag 3) and then a broadcast (tag 2).
// CHECK-LABEL: mesh.kernel @allreduce
// CHECK-NOT: tag 2
// CHECK: mesh.message_{{send|recv}} {{.*}} tag 3
// CHECK: mesh.message_{{send|recv}} {{.*}} tag 2
// CHECK-NOT: tag 3
mesh.device {
  mesh.kernel @allreduce <name = "allreduce", offsets = [0, 8]>
  mesh.variant @allreduce block [8, 1, 1] keeps_shape {
    func.func @allreduce(%out: !mesh.ptr, %axis: i32) {
      %c0 = arith.constant 0 : i32
      %t = mesh.index "thread.x"
      %sum = mesh.allreduce unsigned %t with %c0 along %axis : i32
      mesh.store global %out, %sum : i32
      func.return
    }
  }
}

// -----

// A broadcast has no reduction phase.
// CHECK-LABEL: mesh.kernel @broadcast
// CHECK-NOT: tag 3
// CHECK: mesh.message_{{send|recv}} {{.*}} tag 2
// CHECK-NOT: tag 3
mesh.device {
  mesh.kernel @broadcast <name = "broadcast", offsets = [0, 8, 12]>
  mesh.variant @broadcast block [8, 1, 1] keeps_shape {
    func.func @broadcast(%out: !mesh.ptr, %axis: i32, %root: i32) {
      %t = mesh.index "thread.x"
      %value = mesh.broadcast %t along %axis root %root : i32
      mesh.store global %out, %value : i32
      func.return
    }
  }
}

// -----

// A barrier is not a communication op, and is not lowered.
// CHECK-LABEL: mesh.kernel @barrier
// CHECK: func.func
// CHECK-NEXT: mesh.barrier
// CHECK-NEXT: func.return
mesh.device {
  mesh.kernel @barrier <name = "barrier">
  mesh.variant @barrier block [8, 1, 1] keeps_shape {
    func.func @barrier() {
      mesh.barrier
      func.return
    }
  }
}

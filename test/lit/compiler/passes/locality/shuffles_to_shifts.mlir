// RUN: mesh-opt %s -p shuffles-to-shifts --split-input-file | filecheck %s

// CHECK-NOT: mesh.shuffle
// CHECK: mesh.fetch
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [32, 1, 1] {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %cm1 = arith.constant -1 : i32
      %c1 = arith.constant 1 : i32
      %lane = arith.xori %t, %c1 : i32
      %value = mesh.shuffle %t lane %lane mask %cm1
      mesh.store global %out, %value : i32
      func.return
    }
  }
}

// -----

// CHECK: mesh.shuffle
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [32, 1, 1] {
    func.func @k(%out: !mesh.ptr) {
      %t = mesh.index "thread.x"
      %cm1 = arith.constant -1 : i32
      %c1 = arith.constant 1 : i32
      %lane = mesh.load global %out : i32
      %value = mesh.shuffle %t lane %lane mask %cm1
      mesh.store global %out, %value : i32
      func.return
    }
  }
}

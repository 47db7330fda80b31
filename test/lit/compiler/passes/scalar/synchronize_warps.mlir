// RUN: mesh-opt %s -p synchronize-warps --split-input-file | filecheck %s

// A spin loop yields.
// CHECK: mesh.yield
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr) {
      %c0 = arith.constant 0 : i32
      cf.br ^spin
    ^spin:
      %flag = mesh.load global volatile %out : i32
      %clear = arith.cmpi eq, %flag, %c0 : i32
      cf.cond_br %clear, ^spin, ^done
    ^done:
      func.return
    }
  }
}

// -----

// Outside one, volatile shared memory brings the warp together.
// CHECK: mesh.converge
// CHECK-NEXT: mesh.load shared volatile
// CHECK: mesh.converge
// CHECK-NEXT: mesh.store shared volatile
mesh.device {
  mesh.shared @s <size = 32, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr) {
      %s = mesh.address @s
      %value = mesh.load shared volatile %s : i32
      mesh.store shared volatile %s, %value : i32
      func.return
    }
  }
}

// -----

// A plain load that is polled becomes volatile, with the store that it waits for.
// CHECK-LABEL: func.func @plain_poll
// CHECK: mesh.store global volatile
// CHECK: mesh.load global volatile
// CHECK: mesh.yield
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @plain_poll(%flag: !mesh.ptr) {
      %c0 = arith.constant 0 : i32
      mesh.store global %flag, %c0 : i32
      cf.br ^spin
    ^spin:
      %value = mesh.load global %flag : i32
      %clear = arith.cmpi eq, %value, %c0 : i32
      mesh.fence
      cf.cond_br %clear, ^spin, ^done
    ^done:
      func.return
    }
  }
}

// -----

// A search, a work queue and a lock-free update wait for no other thread.
// CHECK-LABEL: func.func @no_waiting
// CHECK-NOT: volatile
// CHECK-NOT: mesh.yield
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @no_waiting(%words: !mesh.ptr) {
      %c0 = arith.constant 0 : i32
      %c4 = arith.constant 4 : i32
      cf.br ^search(%words : !mesh.ptr)
    ^search(%element: !mesh.ptr):
      %value = mesh.load global %element : i32
      %clear = arith.cmpi eq, %value, %c0 : i32
      %next = mesh.offset %element, %c4 : i32
      cf.cond_br %clear, ^search(%next : !mesh.ptr), ^queue
    ^queue:
      %job = mesh.atomic "add" %words, %c4 : i32 -> i32
      %is_job = arith.cmpi slt, %job, %value : i32
      cf.cond_br %is_job, ^queue, ^update(%c0 : i32)
    ^update(%expected: i32):
      %doubled = arith.addi %expected, %expected : i32
      %seen = mesh.atomic "cas" %words, %expected, %doubled : i32 : i32 -> i32
      %failed = arith.cmpi ne, %seen, %expected : i32
      cf.cond_br %failed, ^update(%seen : i32), ^done
    ^done:
      func.return
    }
  }
}

// -----

// The lanes of a spin loop that stores volatile shared memory wait for each other across its yield.
// CHECK-LABEL: func.func @converging_spin
// CHECK: mesh.store shared volatile
// CHECK: arith.cmpi
// CHECK: %[[MASK:.*]] = mesh.converge
// CHECK: mesh.yield
// CHECK-NEXT: mesh.vote %{{.*}} mask %[[MASK]]
mesh.device {
  mesh.shared @s <size = 32, align = 4, name = "s">
  mesh.kernel @k <name = "k", offsets = [0]>
  mesh.variant @k block [8, 1, 1] {
    func.func @converging_spin(%flag: !mesh.ptr) {
      %c0 = arith.constant 0 : i32
      %s = mesh.address @s
      cf.br ^spin
    ^spin:
      mesh.store shared volatile %s, %c0 : i32
      %value = mesh.load global volatile %flag : i32
      %clear = arith.cmpi eq, %value, %c0 : i32
      cf.cond_br %clear, ^spin, ^done
    ^done:
      func.return
    }
  }
}

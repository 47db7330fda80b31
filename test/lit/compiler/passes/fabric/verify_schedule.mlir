// RUN: mesh-opt %s -p verify-schedule --verify-diagnostics --split-input-file | filecheck %s

// CHECK: name = "b"
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.channel <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[2, 1, 0, 0]], route = "E2"}], period = 2>
    mesh.channel <name = "b", axis = 0, flows = [{senders = [1, 1, 1], to = [[2, 1, 0, 0]], route = "E2", colour = 1}], period = 2>
    func.func @k() {
      func.return
    }
  }
}

// -----

// The word of "a" reaches the shared link one cycle after it leaves.
// CHECK: the flow of 'b' from index 1 and the flow of 'a' from index 0 collide on link (1, 0) -> (2, 0)
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.channel <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[2, 1, 0, 0]], route = "E2"}], period = 2>
    mesh.channel <name = "b", axis = 0, flows = [{senders = [1, 1, 1], to = [[2, 1, 0, 0]], route = "E2", colour = 1, slot = 1}], period = 2>
    func.func @k() {
      func.return
    }
  }
}

// -----

// CHECK: share colour 0 at (1, 0)
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.channel <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[1, 1, 0, 0]], route = "E1"}]>
    mesh.channel <name = "b", axis = 0, flows = [{senders = [1, 1, 1], to = [[1, 1, 0, 0]], route = "E1"}]>
    func.func @k() {
      func.return
    }
  }
}

// -----

// CHECK: does not reach index 3
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.channel <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[3, 1, 0, 0]], route = "E2"}]>
    func.func @k() {
      func.return
    }
  }
}

// -----

// CHECK: has no route
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.channel <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[3, 1, 0, 0]]}]>
    func.func @k() {
      func.return
    }
  }
}

// -----

// CHECK: has colour 24 of 24
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.channel <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[1, 1, 0, 0]], route = "E1", colour = 24}]>
    func.func @k() {
      func.return
    }
  }
}

// -----

// CHECK: leaves its strip
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.channel <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[1, 1, 0, 0]], route = "S1E1N1"}]>
    func.func @k() {
      func.return
    }
  }
}

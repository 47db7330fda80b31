// RUN: mesh-opt %s -p route,verify-schedule --split-input-file | filecheck %s
// RUN: mesh-opt %s -p route --set colours=1 --split-input-file --verify-diagnostics | filecheck %s --check-prefix ONE

// A flow with its links to itself takes the shortest path at the full rate, and needs no turn.
// CHECK: route = "E3"}]>
// CHECK-NOT: mesh.turn_open
// CHECK: func.return
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.channel <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[3, 1, 0, 0]]}]>
    func.func @k() {
      mesh.turn_open "a"
      mesh.turn_close "a"
      func.return
    }
  }
}

// -----

// Two that share a link get a colour each, and every other cycle.
// CHECK: name = "a"{{.*}}route = "E2"{{.*}}period = 2
// CHECK: name = "b"{{.*}}route = "E2", colour = 1{{.*}}period = 2
// ONE: cannot route {{.*}}colors
mesh.device {
  mesh.kernel @k <name = "k">
  mesh.variant @k block [4, 1, 1] {
    mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.channel <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[2, 1, 0, 0]]}]>
    mesh.channel <name = "b", axis = 0, flows = [{senders = [1, 1, 1], to = [[2, 1, 0, 0]]}]>
    func.func @k() {
      func.return
    }
  }
}

// RUN: mesh-opt %s | mesh-opt --print-op-generic | mesh-opt | filecheck %s

mesh.device {
  // CHECK: mesh.shared @s <size = 32, align = 4, name = "s">
  mesh.shared @s <size = 32, align = 4, name = "s">
  // CHECK: mesh.kernel @k <name = "k", offsets = [0]>
  mesh.kernel @k <name = "k", offsets = [0]>
  // CHECK: mesh.variant @k block [4, 1, 1] {
  mesh.variant @k block [4, 1, 1] {
    // CHECK: mesh.placement <block = [4, 1, 1]> word_hops 0
    mesh.placement <block = [4, 1, 1]> word_hops 0
    // CHECK: mesh.channel burst <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = {{\[\[}}1, 1, 0, 0]], route = "E1"}]>
    mesh.channel burst <name = "a", axis = 0, flows = [{senders = [0, 1, 1], to = [[1, 1, 0, 0]], route = "E1"}]>
    func.func @k(%out: !mesh.ptr) {
      // CHECK: %t = mesh.index "thread.x"
      %t = mesh.index "thread.x"
      // CHECK: %own = mesh.alloca <size = 16, align = 4, name = "own">
      %own = mesh.alloca <size = 16, align = 4, name = "own">
      // CHECK: %s = mesh.address @s
      %s = mesh.address @s
      // CHECK: %next = mesh.offset %own, %t : i32
      %next = mesh.offset %own, %t : i32
      // CHECK: %bits = mesh.to_int %next
      %bits = mesh.to_int %next
      // CHECK: %back = mesh.to_ptr %bits
      %back = mesh.to_ptr %bits
      // CHECK: %x = mesh.load shared volatile %s : f32
      %x = mesh.load shared volatile %s : f32
      // CHECK: mesh.store local %own, %x : f32
      mesh.store local %own, %x : f32
      // CHECK: mesh.store global %out, %x align 16 : f32
      mesh.store global %out, %x align 16 : f32
      // CHECK: mesh.copy_arguments %own first 0 words 2
      mesh.copy_arguments %own first 0 words 2
      %texture = arith.constant 0 : i64
      // CHECK: mesh.view %texture at 8 : i32
      %texture_width = mesh.view %texture at 8 : i32
      // CHECK: mesh.check_shared load %s size 4
      mesh.check_shared load %s size 4
      // CHECK: mesh.copy %out, %own size 16 align 4
      mesh.copy %out, %own size 16 align 4
      // CHECK: %old = mesh.atomic "cas" %out, %t, %t : i32 : i32 -> i32
      %old = mesh.atomic "cas" %out, %t, %t : i32 : i32 -> i32
      // CHECK: mesh.fence
      mesh.fence
      // CHECK: %root = mesh.math "sqrt"(%x) : (f32) -> f32
      %root = mesh.math "sqrt"(%x) : (f32) -> f32
      // CHECK: %now = mesh.clock
      %now = mesh.clock
      // CHECK: mesh.printf %out, %own
      mesh.printf %out, %own
      // CHECK: %count = mesh.barrier(%t) -> i32
      %count = mesh.barrier(%t) -> i32
      // CHECK: mesh.grid_barrier
      mesh.grid_barrier
      // CHECK: %votes = mesh.vote %t mask %t
      %votes = mesh.vote %t mask %t
      // CHECK: %lane = mesh.shuffle %t lane %t mask %t
      %lane = mesh.shuffle %t lane %t mask %t
      // CHECK: %here = mesh.converge
      %here = mesh.converge
      // CHECK: mesh.yield
      mesh.yield
      // CHECK: mesh.send %x to %t : f32
      mesh.send %x to %t : f32
      // CHECK: %got = mesh.recv from %t : f32
      %got = mesh.recv from %t : f32
      // CHECK: %east = mesh.shift %x by %t, %t edge %x : f32
      %east = mesh.shift %x by %t, %t edge %x : f32
      // CHECK: %round = mesh.rotate %x by %t, %t : f32
      %round = mesh.rotate %x by %t, %t : f32
      // CHECK: %all = mesh.broadcast %x along %t root %t : f32
      %all = mesh.broadcast %x along %t root %t : f32
      // CHECK: %most = mesh.allreduce unsigned %t with %t along %t : i32
      %most = mesh.allreduce unsigned %t with %t along %t : i32
      // CHECK: mesh.shift_n %own, %out count %t by %t, %t <size = 4, align = 4>
      mesh.shift_n %own, %out count %t by %t, %t <size = 4, align = 4>
      // CHECK: mesh.rotate_n %own, %out count %t by %t, %t <size = 4, align = 4>
      mesh.rotate_n %own, %out count %t by %t, %t <size = 4, align = 4>
      // CHECK: mesh.broadcast_n %own count %t along %t root %t <size = 4, align = 4>
      mesh.broadcast_n %own count %t along %t root %t <size = 4, align = 4>
      // CHECK: mesh.reduce_n %own count %t with %t along %t <size = 4, align = 4, kind = "f32">
      mesh.reduce_n %own count %t with %t along %t <size = 4, align = 4, kind = "f32">
      // CHECK: mesh.allreduce_n %own count %t with %t along %t <size = 4, align = 4, kind = "f32">
      mesh.allreduce_n %own count %t with %t along %t <size = 4, align = 4, kind = "f32">
      // CHECK: mesh.alltoall_n %own, %out count %t along %t <size = 4, align = 4>
      mesh.alltoall_n %own, %out count %t along %t <size = 4, align = 4>
      // CHECK: mesh.exchange %own, %out radius %t <size = 4, align = 4>
      mesh.exchange %own, %out radius %t <size = 4, align = 4>
      // CHECK: mesh.allgather %own, %next words 1 axis 0
      mesh.allgather %own, %next words 1 axis 0
      // CHECK: mesh.from_diagonal %own words 1 axis 1
      mesh.from_diagonal %own words 1 axis 1
      // CHECK: mesh.turn_open "a"
      mesh.turn_open "a"
      // CHECK: mesh.channel_send "a", %x : f32
      mesh.channel_send "a", %x : f32
      // CHECK: mesh.turn_close "a"
      mesh.turn_close "a"
      // CHECK: %hears = mesh.has_route "a" tap 0
      %hears = mesh.has_route "a" tap 0
      // CHECK: %word = mesh.channel_recv "a" tap %t else %x : f32
      %word = mesh.channel_recv "a" tap %t else %x : f32
      // CHECK: mesh.message_send %x to %t tag 2 : f32
      mesh.message_send %x to %t tag 2 : f32
      // CHECK: %message = mesh.message_recv from %t tag 2 : f32
      %message = mesh.message_recv from %t tag 2 : f32
      // CHECK: mesh.trap "assert" "t > 0"
      mesh.trap "assert" "t > 0"
    }
  }
}

// RUN: mesh-opt %s -p reduce-strength,fold --split-input-file | filecheck %s

// A pointer that is linear in the counter becomes a loop-carried value.
// CHECK: ^head(%i: i32, [[POINTER:%.*]]: !mesh.ptr):
// CHECK-NOT: arith.muli
// CHECK: mesh.store global [[POINTER]], %i
// CHECK: mesh.offset [[POINTER]]
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  mesh.variant @k block [8, 1, 1] {
    func.func @k(%out: !mesh.ptr, %n: i32) {
      %t = mesh.index "thread.x"
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      cf.br ^head(%c0 : i32)
    ^head(%i: i32):
      %more = arith.cmpi slt, %i, %n : i32
      cf.cond_br %more, ^body, ^done
    ^body:
      %row = arith.muli %i, %n : i32
      %index = arith.addi %row, %t : i32
      %offset = arith.muli %index, %c4 : i32
      %element = mesh.offset %out, %offset : i32
      mesh.store global %element, %i : i32
      %next = arith.addi %i, %c1 : i32
      cf.br ^head(%next : i32)
    ^done:
      func.return
    }
  }
}

// -----

// For `out[100 - i]` with i = 3, 5, ..., the pointer starts at byte 388 and steps by -8.
// CHECK-LABEL: mesh.kernel @negative_stride
// CHECK-DAG: %[[START:.*]] = arith.constant 388 : i32
// CHECK-DAG: %[[STEP:.*]] = arith.constant -8 : i32
// CHECK: %[[FIRST:.*]] = mesh.offset %out, %[[START]]
// CHECK: cf.br ^head(%{{.*}}, %[[FIRST]] : i32, !mesh.ptr)
// CHECK: ^head(%i: i32, %[[POINTER:.*]]: !mesh.ptr):
// CHECK: mesh.store global %[[POINTER]], %i
// CHECK: %[[NEXT:.*]] = mesh.offset %[[POINTER]], %[[STEP]]
// CHECK-NEXT: cf.br ^head(%next, %[[NEXT]] : i32, !mesh.ptr)
mesh.device {
  mesh.kernel @negative_stride <name = "negative_stride", offsets = [0, 8]>
  mesh.variant @negative_stride block [8, 1, 1] {
    func.func @negative_stride(%out: !mesh.ptr, %n: i32) {
      %c2 = arith.constant 2 : i32
      %c3 = arith.constant 3 : i32
      %c4 = arith.constant 4 : i32
      %c100 = arith.constant 100 : i32
      cf.br ^head(%c3 : i32)
    ^head(%i: i32):
      %more = arith.cmpi slt, %i, %n : i32
      cf.cond_br %more, ^body, ^done
    ^body:
      %index = arith.subi %c100, %i : i32
      %offset = arith.muli %index, %c4 : i32
      %element = mesh.offset %out, %offset : i32
      mesh.store global %element, %i : i32
      %next = arith.addi %i, %c2 : i32
      cf.br ^head(%next : i32)
    ^done:
      func.return
    }
  }
}

// -----

// A pointer that is quadratic in the counter is not reduced.
// CHECK-LABEL: mesh.kernel @quadratic
// CHECK: ^head(%i: i32):
// CHECK: mesh.store global %element, %i
mesh.device {
  mesh.kernel @quadratic <name = "quadratic", offsets = [0, 8]>
  mesh.variant @quadratic block [8, 1, 1] {
    func.func @quadratic(%out: !mesh.ptr, %n: i32) {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      cf.br ^head(%c0 : i32)
    ^head(%i: i32):
      %more = arith.cmpi slt, %i, %n : i32
      cf.cond_br %more, ^body, ^done
    ^body:
      %square = arith.muli %i, %i : i32
      %offset = arith.muli %square, %c4 : i32
      %element = mesh.offset %out, %offset : i32
      mesh.store global %element, %i : i32
      %next = arith.addi %i, %c1 : i32
      cf.br ^head(%next : i32)
    ^done:
      func.return
    }
  }
}

// -----

// A pointer that is not accessed in every iteration is not reduced.
// CHECK-LABEL: mesh.kernel @conditional_access
// CHECK: ^head(%i: i32):
// CHECK: mesh.store global %element, %i
mesh.device {
  mesh.kernel @conditional_access <name = "conditional_access", offsets = [0, 8]>
  mesh.variant @conditional_access block [8, 1, 1] {
    func.func @conditional_access(%out: !mesh.ptr, %n: i32) {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      cf.br ^head(%c0 : i32)
    ^head(%i: i32):
      %more = arith.cmpi slt, %i, %n : i32
      cf.cond_br %more, ^body, ^done
    ^body:
      %is_selected = arith.cmpi ne, %i, %c4 : i32
      cf.cond_br %is_selected, ^store, ^latch
    ^store:
      %offset = arith.muli %i, %c4 : i32
      %element = mesh.offset %out, %offset : i32
      mesh.store global %element, %i : i32
      cf.br ^latch
    ^latch:
      %next = arith.addi %i, %c1 : i32
      cf.br ^head(%next : i32)
    ^done:
      func.return
    }
  }
}

// -----

// A pointer into a local array costs one multiplication, and is not reduced.
// CHECK-LABEL: mesh.kernel @local_array
// CHECK: ^head(%i: i32):
// CHECK: mesh.store local %element, %i
mesh.device {
  mesh.kernel @local_array <name = "local_array", offsets = [0, 8]>
  mesh.variant @local_array block [8, 1, 1] {
    func.func @local_array(%out: !mesh.ptr, %n: i32) {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c4 = arith.constant 4 : i32
      %array = mesh.alloca <size = 64, align = 4, name = "array">
      cf.br ^head(%c0 : i32)
    ^head(%i: i32):
      %more = arith.cmpi slt, %i, %n : i32
      cf.cond_br %more, ^body, ^done
    ^body:
      %offset = arith.muli %i, %c4 : i32
      %element = mesh.offset %array, %offset : i32
      mesh.store local %element, %i : i32
      %next = arith.addi %i, %c1 : i32
      cf.br ^head(%next : i32)
    ^done:
      func.return
    }
  }
}

// RUN: mesh-opt %s -p inline --split-input-file | filecheck %s

// A small function is inlined, and a recursive one is not.
// CHECK: func.func @k
// CHECK-NEXT: arith.addi %n, %n
// CHECK: func.call @forever
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0]>
  func.func @k(%n: i32) {
    %a = func.call @twice(%n) : (i32) -> i32
    %b = func.call @forever(%a) : (i32) -> i32
    func.return
  }
  func.func @twice(%v: i32) -> i32 {
    %sum = arith.addi %v, %v : i32
    func.return %sum : i32
  }
  func.func @forever(%v: i32) -> i32 {
    %again = func.call @forever(%v) : (i32) -> i32
    func.return %again : i32
  }
}

// -----

// The results of two returns join in a block argument, and the unused callee is erased.
// CHECK-LABEL: mesh.kernel @two_returns
// CHECK-NOT: func.call
// CHECK: cf.cond_br %flag
// CHECK: ^{{.*}}(%[[RESULT:.*]]: i32):
// CHECK-NEXT: mesh.store generic %out, %[[RESULT]] : i32
// CHECK-NOT: func.func
mesh.device {
  mesh.kernel @two_returns <name = "two_returns", offsets = [0, 8, 12]>
  func.func @two_returns(%out: !mesh.ptr, %n: i32, %flag: i1) {
    %result = func.call @store_or_double(%out, %n, %flag) : (!mesh.ptr, i32, i1) -> i32
    mesh.store generic %out, %result : i32
    func.return
  }
  func.func @store_or_double(%p: !mesh.ptr, %v: i32, %condition: i1) -> i32 {
    cf.cond_br %condition, ^store, ^double
  ^store:
    mesh.store generic %p, %v : i32
    func.return %v : i32
  ^double:
    %sum = arith.addi %v, %v : i32
    func.return %sum : i32
  }
}

// -----

// A callee whose address is taken is inlined, and its definition is kept.
// CHECK-LABEL: mesh.kernel @address_taken
// CHECK-NOT: func.call
// CHECK: mesh.store generic %out, %n : i32
// CHECK: func.func @copy_value
mesh.device {
  mesh.kernel @address_taken <name = "address_taken", offsets = [0, 8]>
  func.func @address_taken(%out: !mesh.ptr, %n: i32) {
    %result = func.call @copy_value(%n) : (i32) -> i32
    mesh.store generic %out, %result : i32
    %pointer = mesh.address @copy_value
    mesh.store generic %out, %pointer : !mesh.ptr
    func.return
  }
  func.func @copy_value(%v: i32) -> i32 {
    func.return %v : i32
  }
}

// -----

// A function with `__mesh_apart_` in its name is not inlined, although it is small.
// CHECK-LABEL: mesh.kernel @no_inline_prefix
// CHECK: func.call @__mesh_apart_copy_value(%n)
// CHECK: func.func @__mesh_apart_copy_value
mesh.device {
  mesh.kernel @no_inline_prefix <name = "no_inline_prefix", offsets = [0]>
  func.func @no_inline_prefix(%n: i32) {
    %result = func.call @__mesh_apart_copy_value(%n) : (i32) -> i32
    func.return
  }
  func.func @__mesh_apart_copy_value(%v: i32) -> i32 {
    func.return %v : i32
  }
}

// -----

// Mutually recursive functions are not inlined.
// CHECK-LABEL: mesh.kernel @mutual_recursion
// CHECK: func.call @call_second()
// CHECK: func.func @call_second
// CHECK-NEXT: func.call @call_first()
// CHECK: func.func @call_first
// CHECK-NEXT: func.call @call_second()
mesh.device {
  mesh.kernel @mutual_recursion <name = "mutual_recursion">
  func.func @mutual_recursion() {
    func.call @call_second() : () -> ()
    func.return
  }
  func.func @call_second() {
    func.call @call_first() : () -> ()
    func.return
  }
  func.func @call_first() {
    func.call @call_second() : () -> ()
    func.return
  }
}

// RUN: mesh-opt %s -p resolve-indirect-calls --split-input-file | filecheck %s

// The callees are those of the right type whose address is taken. Any other pointer faults.
// CHECK: func.func @k
// CHECK-NOT: mesh.call_indirect
// CHECK-DAG: func.call @same(%n)
// CHECK-DAG: mesh.trap "bad_call"
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  func.func @k(%slot: !mesh.ptr, %n: i32) {
    %taken = mesh.address @same
    mesh.store generic %slot, %taken : !mesh.ptr
    %callee = mesh.load generic volatile %slot : !mesh.ptr
    %result = mesh.call_indirect %callee(%n) : (i32) -> i32
    func.return
  }
  func.func @same(%v: i32) -> i32 {
    func.return %v : i32
  }
}

// -----

// Two candidates get the addresses 0xFFFD00000010 and 0xFFFD00000020, which are tested in order.
// CHECK-LABEL: mesh.kernel @two_callees
// CHECK: arith.constant 281462091808784
// CHECK: arith.constant 281462091808800
// CHECK: arith.constant 281462091808784
// CHECK: cf.cond_br %{{.*}}, ^[[FIRST:[a-z0-9]+]], ^{{.*}}
// CHECK: ^[[FIRST]]:
// CHECK-NEXT: func.call @copy_first(%n)
// CHECK: arith.constant 281462091808800
// CHECK: cf.cond_br %{{.*}}, ^[[SECOND:[a-z0-9]+]], ^{{.*}}
// CHECK: ^[[SECOND]]:
// CHECK-NEXT: func.call @copy_second(%n)
// CHECK: mesh.trap "bad_call"
mesh.device {
  mesh.kernel @two_callees <name = "two_callees", offsets = [0, 8]>
  func.func @two_callees(%callee: !mesh.ptr, %n: i32) {
    %first = mesh.address @copy_first
    %second = mesh.address @copy_second
    %result = mesh.call_indirect %callee(%n) : (i32) -> i32
    func.return
  }
  func.func @copy_first(%v: i32) -> i32 {
    func.return %v : i32
  }
  func.func @copy_second(%v: i32) -> i32 {
    func.return %v : i32
  }
}

// -----

// A function in the initializer of a global variable is a candidate.
// CHECK-LABEL: mesh.kernel @initializer
// CHECK: func.call @copy_value(%n)
mesh.device {
  mesh.global <name = "table", size = 8, relocations = [{offset = 0, symbol = "copy_value"}]>
  mesh.kernel @initializer <name = "initializer", offsets = [0, 8]>
  func.func @initializer(%callee: !mesh.ptr, %n: i32) {
    %result = mesh.call_indirect %callee(%n) : (i32) -> i32
    func.return
  }
  func.func @copy_value(%v: i32) -> i32 {
    func.return %v : i32
  }
}

// -----

// A function whose address is not taken is not a candidate.
// CHECK-LABEL: mesh.kernel @address_not_taken
// CHECK-NOT: func.call
// CHECK: mesh.trap "bad_call"
// CHECK-NOT: func.call
mesh.device {
  mesh.kernel @address_not_taken <name = "address_not_taken", offsets = [0, 8]>
  func.func @address_not_taken(%callee: !mesh.ptr, %n: i32) {
    %result = mesh.call_indirect %callee(%n) : (i32) -> i32
    func.return
  }
  func.func @copy_value(%v: i32) -> i32 {
    func.return %v : i32
  }
}

// -----

// A function with another parameter type or result type is not a candidate.
// CHECK-LABEL: mesh.kernel @type_mismatch
// CHECK-NOT: func.call
// CHECK: mesh.trap "bad_call"
// CHECK-NOT: func.call
mesh.device {
  mesh.kernel @type_mismatch <name = "type_mismatch", offsets = [0, 8]>
  func.func @type_mismatch(%callee: !mesh.ptr, %n: i32) {
    %first = mesh.address @truncate_value
    %second = mesh.address @ignore_value
    %result = mesh.call_indirect %callee(%n) : (i32) -> i32
    func.return
  }
  func.func @truncate_value(%v: i64) -> i32 {
    %low = arith.trunci %v : i64 to i32
    func.return %low : i32
  }
  func.func @ignore_value(%v: i32) {
    func.return
  }
}

// -----

// The address of a variable stays symbolic.
// CHECK-LABEL: mesh.kernel @variable_address
// CHECK: %pointer = mesh.address @counter
mesh.device {
  mesh.global <name = "counter", size = 4>
  mesh.kernel @variable_address <name = "variable_address", offsets = [0]>
  func.func @variable_address(%out: !mesh.ptr) {
    %pointer = mesh.address @counter
    mesh.store generic %out, %pointer : !mesh.ptr
    func.return
  }
}

// RUN: mesh-opt %s -p pass-views --split-input-file | filecheck %s
// RUN: mesh-opt %s -p pass-views,specialize --split-input-file | filecheck %s --check-prefix AHEAD
// RUN: mesh-opt %s -p 'pass-views{arguments=false}' --split-input-file | filecheck %s --check-prefix LOADED

// LOADED: func.func @k(%out: !mesh.ptr, %object: i64) {
// LOADED: mesh.to_ptr %object
//
// The views of an argument and of a constant become arguments, and each field is passed once.
// CHECK: mesh.kernel @k
// CHECK: offset = 16, size = 104, handle_at = 8}
// CHECK: offset = 120, size = 104, handle_at = 0, handle_in = "reference"}
// CHECK: offsets = [0, 8, 24, 104, 132]
// CHECK: func.func @k(%out: !mesh.ptr, %object: i64, %[[WIDTH:.*]]: i32, %[[KNOWN:.*]]: i32, %[[HEIGHT:.*]]: i32)
// CHECK: arith.addi %[[WIDTH]], %[[WIDTH]]
// CHECK: mesh.store generic %out, %[[KNOWN]]
// CHECK: mesh.store generic %out, %[[HEIGHT]]
//
// A handle that a kernel may write is followed by the thread.
// CHECK: %[[VIEW:.*]] = mesh.to_ptr %changing
// CHECK: %[[FIELD:.*]] = mesh.offset %[[VIEW]]
// CHECK: mesh.load generic %[[FIELD]] : i32
//
// Without the facts of a launch, no view is known.
// AHEAD: %[[NO:.*]] = arith.constant 0 : i32
// AHEAD: mesh.store generic %out, %[[NO]]
mesh.device {
  mesh.global <name = "reference", size = 8, only_host_writes = true>
  mesh.global <name = "variable", size = 8>
  mesh.kernel @k <name = "k", offsets = [0, 8], parameters = [
    {name = "out", c_type = "int *", kind = "*i4", offset = 0, size = 8},
    {name = "object", c_type = "cudaTextureObject_t", kind = "u8", offset = 8, size = 8}]>
  func.func @k(%out: !mesh.ptr, %object: i64) {
    %width = mesh.view %object at 8 : i32
    %again = mesh.view %object at 8 : i32
    %twice = arith.addi %width, %again : i32
    %known = mesh.view %object at 88 : i32
    mesh.store generic %out, %known : i32
    %reference = mesh.address @reference
    %bound = mesh.load generic %reference : i64
    %height = mesh.view %bound at 12 : i32
    mesh.store generic %out, %height : i32
    %variable = mesh.address @variable
    %changing = mesh.load generic %variable : i64
    %depth = mesh.view %changing at 16 : i32
    func.return
  }
}

// -----

// Two handles in one struct argument get separate views, at offsets 16 and 120.
// CHECK-LABEL: mesh.kernel @struct_fields
// CHECK: offset = 16, size = 104, handle_at = 0}
// CHECK: offset = 120, size = 104, handle_at = 8}
// CHECK: offsets = [0, 8, 24, 128]
// CHECK: func.func @struct_fields(%first: i64, %second: i64, %[[FIRST:.*]]: i32, %[[SECOND:.*]]: i32)
// CHECK-NEXT: arith.subi %[[FIRST]], %[[SECOND]]
mesh.device {
  mesh.kernel @struct_fields <name = "struct_fields", offsets = [0, 8], parameters = [
    {name = "pair", c_type = "Pair", kind = "V", offset = 0, size = 16}]>
  func.func @struct_fields(%first: i64, %second: i64) {
    %first_width = mesh.view %first at 8 : i32
    %second_width = mesh.view %second at 8 : i32
    %difference = arith.subi %first_width, %second_width : i32
    func.return
  }
}

// -----

// A view that would exceed the limit of 32,764 argument bytes is loaded.
// CHECK-LABEL: mesh.kernel @argument_limit
// CHECK: func.func @argument_limit(%object: i64) {
// CHECK-NEXT: mesh.to_ptr %object
// CHECK: mesh.load generic
mesh.device {
  mesh.kernel @argument_limit <name = "argument_limit", offsets = [0], parameters = [
    {name = "large", c_type = "Large", kind = "V", offset = 0, size = 32664}]>
  func.func @argument_limit(%object: i64) {
    %width = mesh.view %object at 8 : i32
    func.return
  }
}

// -----

// A view in a device function is loaded, and its "is known" field is 0.
// CHECK-LABEL: mesh.kernel @callee_handle
// CHECK: func.func @read_view(%handle: i64) -> i32 {
// CHECK-NEXT: mesh.to_ptr %handle
// CHECK: %[[WIDTH:.*]] = mesh.load generic
// CHECK-NEXT: %[[KNOWN:.*]] = arith.constant 0 : i32
// CHECK-NEXT: arith.addi %[[WIDTH]], %[[KNOWN]]
mesh.device {
  mesh.kernel @callee_handle <name = "callee_handle", offsets = [0], parameters = [
    {name = "object", c_type = "cudaTextureObject_t", kind = "u8", offset = 0, size = 8}]>
  func.func @callee_handle(%object: i64) {
    %result = func.call @read_view(%object) : (i64) -> i32
    func.return
  }
  func.func @read_view(%handle: i64) -> i32 {
    %width = mesh.view %handle at 8 : i32
    %known = mesh.view %handle at 88 : i32
    %sum = arith.addi %width, %known : i32
    func.return %sum : i32
  }
}

// -----

// The view of a handle that is read past the end of a `__constant__` variable is loaded.
// CHECK-LABEL: mesh.kernel @out_of_bounds
// CHECK: func.func @out_of_bounds() {
// CHECK: mesh.to_ptr %handle
mesh.device {
  mesh.global <name = "reference", size = 8, only_host_writes = true>
  mesh.kernel @out_of_bounds <name = "out_of_bounds">
  func.func @out_of_bounds() {
    %c8 = arith.constant 8 : i32
    %reference = mesh.address @reference
    %end = mesh.offset %reference, %c8 : i32
    %handle = mesh.load generic %end : i64
    %width = mesh.view %handle at 8 : i32
    func.return
  }
}

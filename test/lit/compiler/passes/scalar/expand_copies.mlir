// RUN: mesh-opt %s -p expand-copies --split-input-file | filecheck %s

// A short copy is straight code, and a long fill a loop.
// CHECK: func.func @k
// CHECK: mesh.load
// CHECK: mesh.store
// The first piece of a vector checks the alignment of the whole.
// CHECK: mesh.load generic %in align 16
// CHECK-COUNT-3: mesh.load generic %{{[0-9]+}} : i32
// CHECK-NEXT: mesh.store generic %out, %{{[0-9]+}} align 16
// CHECK-COUNT-3: mesh.store generic %{{[0-9]+}}, %{{[0-9]+}} : i32
// CHECK: cf.cond_br
// CHECK-NOT: mesh.copy
// CHECK-NOT: mesh.fill
mesh.device {
  mesh.kernel @k <name = "k", offsets = [0, 8]>
  func.func @k(%out: !mesh.ptr, %in: !mesh.ptr) {
    mesh.copy %out, %in size 8 align 4
    mesh.copy %out, %in size 16 align 16
    %zero = arith.constant 0 : i8
    mesh.fill %out, %zero size 4096 align 4
    func.return
  }
}

// -----

// A copy of 7 bytes is a word, a halfword and a byte, at offsets 0, 4 and 6.
// CHECK-LABEL: mesh.kernel @tail
// CHECK: %[[WORD:.*]] = mesh.load generic %in : i32
// CHECK: arith.constant 4 : i32
// CHECK: %[[HALF:.*]] = mesh.load generic %{{[0-9]+}} : i16
// CHECK: arith.constant 6 : i32
// CHECK: %[[BYTE:.*]] = mesh.load generic %{{[0-9]+}} : i8
// CHECK: mesh.store generic %out, %[[WORD]] : i32
// CHECK: arith.constant 4 : i32
// CHECK: mesh.store generic %{{[0-9]+}}, %[[HALF]] : i16
// CHECK: arith.constant 6 : i32
// CHECK: mesh.store generic %{{[0-9]+}}, %[[BYTE]] : i8
// CHECK-NEXT: func.return
mesh.device {
  mesh.kernel @tail <name = "tail", offsets = [0, 8]>
  func.func @tail(%out: !mesh.ptr, %in: !mesh.ptr) {
    mesh.copy %out, %in size 7 align 4
    func.return
  }
}

// -----

// A field that is read as a pointer is copied as a pointer.
// CHECK-LABEL: mesh.kernel @pointer_field
// CHECK: %[[FIELD:.*]] = mesh.load generic %in : !mesh.ptr
// CHECK-NEXT: mesh.store generic %out, %[[FIELD]] : !mesh.ptr
mesh.device {
  mesh.kernel @pointer_field <name = "pointer_field", offsets = [0, 8]>
  func.func @pointer_field(%out: !mesh.ptr, %in: !mesh.ptr) {
    mesh.copy %out, %in size 8 align 8
    %field = mesh.load generic %out : !mesh.ptr
    mesh.store generic %in, %field : !mesh.ptr
    func.return
  }
}

// -----

// A pointer field is copied as two words if the alignment is only 4.
// CHECK-LABEL: mesh.kernel @underaligned_field
// CHECK-COUNT-2: mesh.load generic %{{[a-z0-9]+}} : i32
// CHECK-COUNT-2: mesh.store generic %{{[a-z0-9]+}}, %{{[0-9]+}} : i32
mesh.device {
  mesh.kernel @underaligned_field <name = "underaligned_field", offsets = [0, 8]>
  func.func @underaligned_field(%out: !mesh.ptr, %in: !mesh.ptr) {
    mesh.copy %out, %in size 8 align 4
    %field = mesh.load generic %out : !mesh.ptr
    mesh.store generic %in, %field : !mesh.ptr
    func.return
  }
}

// -----

// A copy that is shorter than its alignment has no vector alignment check.
// CHECK-LABEL: mesh.kernel @partial_vector
// CHECK: mesh.load generic %in : i32
// CHECK: mesh.store generic %out, %{{[0-9]+}} : i32
mesh.device {
  mesh.kernel @partial_vector <name = "partial_vector", offsets = [0, 8]>
  func.func @partial_vector(%out: !mesh.ptr, %in: !mesh.ptr) {
    mesh.copy %out, %in size 8 align 16
    func.return
  }
}

// -----

// A fill of an aligned variable uses a word, with the byte repeated: 0x01010101 * 2.
// CHECK-LABEL: mesh.kernel @aligned_variable
// CHECK: %[[WORD:.*]] = arith.constant 33686018 : i32
// CHECK-NEXT: mesh.store generic %array, %[[WORD]] : i32
// CHECK-NEXT: func.return
mesh.device {
  mesh.kernel @aligned_variable <name = "aligned_variable">
  func.func @aligned_variable() {
    %array = mesh.alloca <size = 4, align = 4, name = "array">
    %byte = arith.constant 2 : i8
    mesh.fill %array, %byte size 4 align 1
    func.return
  }
}

// -----

// A long copy whose size is not a multiple of 4 has a byte loop and no word loop.
// CHECK-LABEL: mesh.kernel @odd_size
// CHECK-NOT: mesh.load {{.*}} : i32
// CHECK: arith.constant 35 : i32
// CHECK: mesh.load generic %{{[0-9]+}} : i8
// CHECK-NOT: mesh.load
mesh.device {
  mesh.kernel @odd_size <name = "odd_size", offsets = [0, 8]>
  func.func @odd_size(%out: !mesh.ptr, %in: !mesh.ptr) {
    mesh.copy %out, %in size 35 align 1
    func.return
  }
}

; RUN: meshcc %s -o %t.pe && meshcc -S %t.pe | filecheck %s
; CHECK: .kernel name="count"
; CHECK: li r3, 0x12345678
; CHECK: [[AGAIN:L[0-9]+]]:
; CHECK-NEXT: add.i r3, r3, -1
; CHECK-NEXT: bne r3, r0, [[AGAIN]]
; CHECK-NEXT: st r1:r2, r3, offset=4
.kernel name="count"
  .parameter name="out" c_type="int *" kind="*i4" offset=0 size=8
.variant
    param r1, word=0
    param r2, word=1
    li r3, 305419896
again:
    add.i r3, r3, -1
    bne r3, r0, again
    st r1:r2, r3, offset=4
    exit

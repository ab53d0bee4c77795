; What a compiler with a bug might emit for
;
;     pair(head) { first = allocate(); second = allocate(); return *head + *first }
;
; The second statepoint should list `head` beside `first`. Add it to "gc-live", and load through its
; gc.relocate, to fix the program.

declare ptr addrspace(1) @allocate(i64)

define i64 @pair(ptr addrspace(1) %head) gc "statepoint-example" {
  %one = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 1, i32 0,
      ptr elementtype(ptr addrspace(1) (i64)) @allocate, i32 1, i32 0, i64 2, i32 0, i32 0)
      [ "gc-live"(ptr addrspace(1) %head) ]
  %first = call ptr addrspace(1) @llvm.experimental.gc.result.p1(token %one)
  %head.1 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %one, i32 0, i32 0)

  %two = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 2, i32 0,
      ptr elementtype(ptr addrspace(1) (i64)) @allocate, i32 1, i32 0, i64 3, i32 0, i32 0)
      [ "gc-live"(ptr addrspace(1) %first) ]
  %first.1 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %two, i32 0, i32 0)

  %a = load i64, ptr addrspace(1) %head.1
  %b = load i64, ptr addrspace(1) %first.1
  %sum = add i64 %a, %b
  ret i64 %sum
}

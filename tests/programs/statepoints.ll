; Functions over a moving heap, for `opt -passes=rewrite-statepoints-for-gc`. Tests refer to these names.
; A cell is two references and a number.

declare ptr addrspace(1) @allocate(i64)
declare void @poll()
declare void @show(ptr addrspace(1), i64)
declare i32 @personality(...)

define ptr addrspace(1) @pair(ptr addrspace(1) %left, ptr addrspace(1) %right) gc "statepoint-example" !dbg !4 {
    #dbg_value(ptr addrspace(1) %left, !7, !DIExpression(), !9)
    #dbg_value(ptr addrspace(1) %right, !8, !DIExpression(), !9)
  %cell = call ptr addrspace(1) @allocate(i64 24), !dbg !9
  store ptr addrspace(1) %left, ptr addrspace(1) %cell, !dbg !9
  %second = getelementptr i8, ptr addrspace(1) %cell, i64 8
  store ptr addrspace(1) %right, ptr addrspace(1) %second, !dbg !9
  ret ptr addrspace(1) %cell, !dbg !9
}

define ptr addrspace(1) @build(i64 %depth) gc "statepoint-example" {
  %done = icmp eq i64 %depth, 0
  br i1 %done, label %leaf, label %inner
leaf:
  ret ptr addrspace(1) null
inner:
  %less = sub i64 %depth, 1
  %left = call ptr addrspace(1) @build(i64 %less)
  %right = call ptr addrspace(1) @build(i64 %less)
  %tree = call ptr addrspace(1) @pair(ptr addrspace(1) %left, ptr addrspace(1) %right)
  call void @show(ptr addrspace(1) %tree, i64 %depth)
  ret ptr addrspace(1) %tree
}

define i64 @sum(ptr addrspace(1) %list, ptr %out) gc "statepoint-example" {
entry:
  br label %loop
loop:
  %cell = phi ptr addrspace(1) [ %list, %entry ], [ %next, %body ]
  %total = phi i64 [ 0, %entry ], [ %more, %body ]
  %end = icmp eq ptr addrspace(1) %cell, null
  br i1 %end, label %exit, label %body
body:
  call void @poll() [ "deopt"(i64 %total, i32 7) ]
  %field = getelementptr i8, ptr addrspace(1) %cell, i64 16
  %value = load i64, ptr addrspace(1) %field
  %more = add i64 %total, %value
  call void @poll()
  store i64 %more, ptr %out
  %next = load ptr addrspace(1), ptr addrspace(1) %cell
  br label %loop
exit:
  call void @show(ptr addrspace(1) %list, i64 %total)
  ret i64 %total
}

define ptr addrspace(1) @choose(ptr addrspace(1) %a, ptr addrspace(1) %b, i1 %first) gc "statepoint-example" {
  %spare = call ptr addrspace(1) @build(i64 2)
  br i1 %first, label %one, label %other
one:
  %joined = call ptr addrspace(1) @pair(ptr addrspace(1) %a, ptr addrspace(1) %spare)
  br label %exit
other:
  call void @poll()
  br label %exit
exit:
  %chosen = phi ptr addrspace(1) [ %joined, %one ], [ %b, %other ]
  call void @poll()
  %result = call ptr addrspace(1) @pair(ptr addrspace(1) %chosen, ptr addrspace(1) %a)
  ret ptr addrspace(1) %result
}

define i64 @inside(ptr addrspace(1) %array, i64 %index) gc "statepoint-example" {
  %element = getelementptr i64, ptr addrspace(1) %array, i64 %index
  call void @poll()
  %before = load i64, ptr addrspace(1) %element
  call void @poll()
  store i64 0, ptr addrspace(1) %element
  ret i64 %before
}

define void @spread(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, ptr addrspace(1) %g, ptr addrspace(1) %h) gc "statepoint-example" {
  call void @poll()
  store ptr addrspace(1) %h, ptr addrspace(1) %g
  ret void
}

define i64 @guarded(ptr addrspace(1) %cell, i64 %n) gc "statepoint-example" personality ptr @personality {
  %other = call ptr addrspace(1) @choose(ptr addrspace(1) %cell, ptr addrspace(1) %cell, i1 true)
  invoke void @spread(i64 1, i64 2, i64 3, i64 4, i64 5, i64 %n, ptr addrspace(1) %cell, ptr addrspace(1) %other) to label %fine unwind label %thrown
fine:
  %value = call i64 @inside(ptr addrspace(1) %other, i64 2)
  ret i64 %value
thrown:
  %caught = landingpad token cleanup
  %fallback = load i64, ptr addrspace(1) %cell
  ret i64 %fallback
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "cells.lang", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 2, !"Dwarf Version", i32 5}
!4 = distinct !DISubprogram(name: "pair", file: !1, line: 1, type: !5, unit: !0, spFlags: DISPFlagDefinition)
!5 = !DISubroutineType(types: !{!6, !6, !6})
!6 = !DIDerivedType(tag: DW_TAG_pointer_type, name: "Cell", baseType: null, size: 64)
!7 = !DILocalVariable(name: "left", arg: 1, scope: !4, file: !1, line: 1, type: !6)
!8 = !DILocalVariable(name: "right", arg: 2, scope: !4, file: !1, line: 1, type: !6)
!9 = !DILocation(line: 2, scope: !4)

//! The entries that compiled code calls in conventions of its own.

use core::arch::global_asm;
use core::mem::offset_of;

use crate::abi::{Mutator, OLD_SPACE, SPACE_SHIFT, YOUNG_SPACE};
use crate::heap::remembered::{self, Buffer};
use crate::{MUTATOR, gc, stack};

unsafe extern "C" {
    /// Continues at `handler`, in the given frame, with `throwable` in `rax`.
    pub fn tart_resume(throwable: u64, handler: u64, rbp: u64, rsp: u64) -> !;
}

global_asm!(
    r#"
.macro begin name
    .section .text.\name, "ax", @progbits
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro finish name
    .cfi_endproc
    .size \name, . - \name
.endm

// Calls a System V function, and preserves the registers that it need not.
.macro call_preserving function
    push rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    mov rbp, rsp
    .cfi_def_cfa_register rbp
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        push \register
    .endr
    sub rsp, 16 * 16 + 8
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movups [rsp + 16 * \number], xmm\number
    .endr
    call \function
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movups xmm\number, [rsp + 16 * \number]
    .endr
    add rsp, 16 * 16 + 8
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
        pop \register
    .endr
    pop rbp
    .cfi_def_cfa rsp, 8
    ret
.endm

// Records the caller's `rsp`, as compiled code does before it calls C.
.macro record_exit
    mov [rip + {mutator} + {exit}], rsp
    add qword ptr [rip + {mutator} + {exit}], 8
.endm

begin tart_allocate
    record_exit
    call_preserving {allocate}
finish tart_allocate

begin tart_call_with_floats
    mov eax, 8
    jmp [rip + {mutator} + {callee}]
finish tart_call_with_floats

begin tart_throw
    record_exit
    jmp {throw}
finish tart_throw

begin tart_resume
    mov rax, rdi
    mov rbp, rdx
    xchg rsp, rcx
    .cfi_undefined rip
    jmp rsi
finish tart_resume

// A slot that already holds a young reference has been remembered. `rax` waits in the red zone.
begin tart_remember
    mov [rsp - 8], rax
    mov rax, rdi
    shr rax, {shift}
    cmp eax, {old}
    jne 2f
    mov rax, [rdi]
    shr rax, {shift}
    cmp eax, {young}
    je 2f
    mov rax, [rip + {buffer} + {used}]
    cmp rax, {capacity}
    je 3f
    inc qword ptr [rip + {buffer} + {used}]
    mov [rsp - 16], rcx
    lea rcx, [rip + {buffer} + {slots}]
    mov [rcx + 8 * rax], rdi
    mov rcx, [rsp - 16]
2:  mov rax, [rsp - 8]
    ret
3:  mov rax, [rsp - 8]
    call_preserving {overflow}
finish tart_remember
"#,
    mutator = sym MUTATOR,
    exit = const offset_of!(Mutator, exit),
    callee = const offset_of!(Mutator, callee),
    allocate = sym gc::allocate,
    throw = sym stack::throw,
    shift = const SPACE_SHIFT,
    old = const OLD_SPACE,
    young = const YOUNG_SPACE,
    buffer = sym remembered::BUFFER,
    used = const offset_of!(Buffer, used),
    slots = const offset_of!(Buffer, slots),
    capacity = const remembered::BUFFER_CAPACITY,
    overflow = sym remembered::overflow,
);

/* Functions whose unwind rules do not describe them. main() finds its frame through rbp, so a walk
 * is whole only if that is restored. */
	.text
	.globl main
main:
	.cfi_startproc
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	int3
	call says_nothing_of_its_pushes
	call forgets_one_push
	call forgets_where_it_saved
	call aligns_in_silence
	call enter_interpreter
	xor %eax, %eax
	pop %rbp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

leaf:
	.cfi_startproc
	ret
	.cfi_endproc

/* As in glibc's __mpn_addmul_1. The word that the rule takes for a return address is a real one. */
says_nothing_of_its_pushes:
	.cfi_startproc
	call leaf
	sub $8, %rsp
	nop
	push %rbp
	xor %ebp, %ebp
	pop %rbp
	add $8, %rsp
	ret
	.cfi_endproc

forgets_one_push:
	.cfi_startproc
	push %r12
	push %r13
	.cfi_adjust_cfa_offset 8
	sub $8, %rsp
	.cfi_adjust_cfa_offset 8
	call leaf
	add $8, %rsp
	.cfi_adjust_cfa_offset -8
	pop %r13
	.cfi_adjust_cfa_offset -8
	pop %r12
	ret
	.cfi_endproc

forgets_where_it_saved:
	.cfi_startproc
	push %rbp
	.cfi_adjust_cfa_offset 8
	mov %rsp, %rbp
	call leaf
	pop %rbp
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc

aligns_in_silence:
	.cfi_startproc
	mov %rsp, %r10
	sub $64, %rsp
	and $-64, %rsp
	nop
	mov %r10, %rsp
	ret
	.cfi_endproc

/* As in LuaJIT, one rule covers the handlers, for which it is true, and also the way in, the way
 * out and a subroutine. */
	.cfi_startproc
	.cfi_def_cfa_offset 32
	.cfi_offset %rbp, -16
	.cfi_offset %rbx, -24
count:
	dec %ebp
	lea divide(%rip), %rbx
	jnz 1f
	lea stop(%rip), %rbx
1:	jmp *%rbx
divide:
	call subroutine
	call leaf
	lea count(%rip), %rbx
	jmp *%rbx
stop:
	add $8, %rsp
	pop %rbx
	pop %rbp
	ret
enter_interpreter:
	push %rbp
	push %rbx
	sub $8, %rsp
	mov $3, %ebp
	lea count(%rip), %rbx
	jmp *%rbx
subroutine:
	xor %eax, %eax
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits

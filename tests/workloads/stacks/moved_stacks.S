/* Functions without unwind rules that align their frames, and keep the way back in various places.
 * main() finds its own frame through rbx, and its caller's through rbp, so a walk is whole only if
 * both are restored. */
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
	call by_rbx
	xor %eax, %eax
	pop %rbp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

by_rbx:
	push %rbx
	mov %rsp, %rbx
	and $-64, %rsp
	xor %edi, %edi
	call as_in_openblas
	inc %edi
	call as_in_openblas
	call as_in_qhasm
	call in_scratch_register
	call in_frame
	call shares_its_tail
	call pushes_the_old_pointer
	call reuses_the_word
	lea calls_without_a_frame(%rip), %rax
	call *%rax
	lea begins_with_a_switch(%rip), %rax
	call *%rax
	mov %rbx, %rsp
	pop %rbx
	ret

leaf:
	ret

/* One path reaches the epilogue without having moved the stack. */
as_in_openblas:
	sub $16, %rsp
	mov %rbx, (%rsp)
	mov %r12, 8(%rsp)
	mov %rsp, %r12
	test %edi, %edi
	jz 2f
	sub $0x7080, %rsp
	and $-4096, %rsp
	lea 128(%rsp), %rsi
	mov $4, %ebx
1:	mov %rbx, (%rsi)
	add $8, %rsi
	dec %ebx
	jnz 1b
2:	mov %r12, %rsp
	mov (%rsp), %rbx
	mov 8(%rsp), %r12
	add $16, %rsp
	ret

/* It keeps the size of the frame, and saves registers in the moved frame. */
as_in_qhasm:
	mov %rsp, %r11
	and $31, %r11
	add $96, %r11
	sub %r11, %rsp
	mov %r11, 32(%rsp)
	mov %rbx, 40(%rsp)
	mov %rbp, 48(%rsp)
	xor %r11d, %r11d
	mov $1, %ebx
	mov $2, %ebp
	push %rax
	call leaf
	pop %rax
	mov 32(%rsp), %r11
	mov 40(%rsp), %rbx
	mov 48(%rsp), %rbp
	add %r11, %rsp
	ret

/* The next three are as x86inc.asm makes them. */
in_scratch_register:
	mov %rsp, %rcx
	and $-32, %rsp
	sub $64, %rsp
	call leaf
	sub $32, %rsp
	call leaf
	mov %rcx, %rsp
	ret

in_frame:
	push %rbp
	mov %rsp, %rax
	and $-32, %rsp
	sub $96, %rsp
	mov %rax, 64(%rsp)
	lea 1f(%rip), %rax
	xor %ebp, %ebp
	jmp *%rax
1:	call leaf
tail:
	movups %xmm0, 48(%rsp)
	mov 64(%rsp), %rsp
	pop %rbp
	ret

shares_its_tail:
	push %rbp
	mov %rsp, %rbp
	and $-64, %rsp
	sub $96, %rsp
	mov %rbp, 64(%rsp)
	xor %ebp, %ebp
	jmp tail

pushes_the_old_pointer:
	mov %rsp, %rax
	and $-64, %rsp
	push %rax
	xor %eax, %eax
	pop %rsp
	ret

/* The word stops leading back when part of it is overwritten. */
reuses_the_word:
	mov %rsp, %rdx
	and $-64, %rsp
	sub $64, %rsp
	mov %rdx, 8(%rsp)
	xorps %xmm0, %xmm0
	movups %xmm0, (%rsp)
	nop
	mov %rdx, %rsp
	ret

/* Nothing shows that the last two are functions. */
calls_without_a_frame:
	call leaf
	call leaf
	ret

begins_with_a_switch:
	push %rbx
	lea 1f(%rip), %rbx
	jmp *%rbx
	.p2align 4
1:	pop %rbx
	ret

	.section .note.GNU-stack, "", @progbits

/* Functions of the kinds that people write by hand. With an argument, main() also calls one that
 * cannot be followed all the way. */
	.text
	.globl main
main:
	.cfi_startproc
	push %rbx
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbx, -16
	mov %edi, %ebx
	int3
	call saves_sp_in_frame
	call keeps_frame_in_scratch_register
	call moves_return_address
	call jumps_into_loop
	call has_unknown_operation
	call has_unknown_expression
	cmp $1, %ebx
	je 1f
	call loses_sp
1:	xor %eax, %eax
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc

/* These two are as in OpenSSL. */
saves_sp_in_frame:
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $200, %rsp
	and $-64, %rsp
	mov %rax, 40(%rsp)
	.cfi_escape 0x0f, 5, 0x77, 40, 0x06, 0x23, 8 /* CFA = *(rsp + 40) + 8 */
	call leaf
	mov 40(%rsp), %rsi
	.cfi_def_cfa %rsi, 8
	mov %rsi, %rsp
	.cfi_def_cfa_register %rsp
	ret
	.cfi_endproc

keeps_frame_in_scratch_register:
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $200, %rsp
	and $-64, %rsp
	call leaf
	mov %rax, %rsp
	.cfi_def_cfa_register %rsp
	ret
	.cfi_endproc

has_unknown_operation:
	.cfi_startproc
	nop
	nop
	.cfi_escape 0x3b
	ret
	.cfi_endproc

has_unknown_expression:
	.cfi_startproc
	nop
	.cfi_escape 0x0f, 4, 0x77, 8, 0x31, 0x1e /* CFA = (rsp + 8) * 1 */
	nop
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

/* Nothing describes the rest. */
leaf:
	ret

	.type moves_return_address, @function
moves_return_address:
	pop %rdx
	nop
	push %rdx
	ret

/* As in GMP, with a computed jump and with rbp for a counter. */
	.type jumps_into_loop, @function
jumps_into_loop:
	push %rbp
	push %rbx
	sub $8, %rsp
	mov $3, %ebp
	lea 2f(%rip), %rbx
	jmp *%rbx
1:	call leaf
2:	dec %ebp
	jnz 1b
	add $8, %rsp
	pop %rbx
	pop %rbp
	ret

/* Two instructions are cut. Following rbp instead would skip main(). */
	.type loses_sp, @function
loses_sp:
	mov %rsp, %rax
	not %rax
	and $-64, %rsp
	not %rax
	mov %rax, %rsp
	ret

	.section .note.GNU-stack, "", @progbits

/* Functions with unusual unwind rules. Each calls its argument. */
	.text

	.macro function name
	.globl \name
	.type \name, @function
\name:
	.cfi_startproc
	.endm

	.macro end_of name
	.cfi_endproc
	.size \name, . - \name
	.endm

function has_unknown_operation
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbp, -16
	xor %ebp, %ebp
	.cfi_escape 0x3b
	call *%rdi
	pop %rbp
	.cfi_adjust_cfa_offset -8
	ret
end_of has_unknown_operation

function has_unknown_expression
	sub $24, %rsp
	.cfi_escape 0x0f, 4, 0x77, 32, 0x31, 0x1e /* CFA = (rsp + 32) * 1 */
	call *%rdi
	add $24, %rsp
	.cfi_def_cfa %rsp, 8
	ret
end_of has_unknown_expression

/* As in OpenSSL's arithmetic, which keeps the old stack pointer above an array. */
function has_indexed_frame
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	push %rbx
	.cfi_offset %rbx, -16
	mov $5, %ebx
	sub $128, %rsp
	and $-64, %rsp
	mov %rax, 8(%rsp, %rbx, 8)
	/* CFA = *(rsp + 8 + rbx * 8) + 8 */
	.cfi_escape 0x0f, 10, 0x77, 8, 0x73, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8
	call *%rdi
	mov 8(%rsp, %rbx, 8), %rsi
	.cfi_def_cfa %rsi, 8
	mov -8(%rsi), %rbx
	.cfi_restore %rbx
	mov %rsi, %rsp
	.cfi_def_cfa_register %rsp
	ret
end_of has_indexed_frame

/* Neither its rules nor its instructions say where the caller is. */
function hides_its_caller
	mov %rsp, %rax
	.cfi_escape 0x3b
	and $-64, %rsp
	not %rax
	push %rax
	push %rax
	call *%rdi
	pop %rax
	not %rax
	mov %rax, %rsp
	ret
end_of hides_its_caller

	.section .note.GNU-stack, "", @progbits

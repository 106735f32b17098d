/* Code with no tables and no function symbols, shaped as V8's builtins are. */
	.text
	.globl main
main:
	.cfi_startproc
	push %rbx
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbx, -16
	int3
	call caller
	xor %eax, %eax
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc

caller:
	push %rbp
	mov %rsp, %rbp
	call adaptor
	call pushes_arguments
	call dispatcher
	lea handler(%rip), %rax
	call *%rax
	pop %rbp
	ret

/* Slips an argument in under the return address. */
adaptor:
	mov (%rsp), %rcx
	push %rcx
	push %rcx
	jmp builtin
	int3

/* Takes the return address off the stack while it pushes arguments in a loop. */
pushes_arguments:
	pop %rax
	mov $2, %ecx
1:	push %rcx
	dec %ecx
	jnz 1b
	push %rax
	jmp builtin
	int3

builtin:
	push %rbp
	mov %rsp, %rbp
	call leaf
	pop %rbp
	ret $16

/* Its computed jump makes the code after it look like the cases of a switch. */
dispatcher:
	push %rbx
	push %rbx
	push %rbx
	lea 1f(%rip), %rax
	jmp *%rax
1:	add $24, %rsp
	ret

handler:
	push %rbp
	mov %rsp, %rbp
	push $0
	push $0
	call leaf
	mov (%rbp), %rbp
	add $24, %rsp
	lea leaf(%rip), %rcx
	jmp *%rcx

leaf:
	.cfi_startproc
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits

/* The facts about x86-64's registers and stacks that code for any processor relies on. */
#pragma once

#define ARCH_NAME "x86-64"
#define ARCH_ELF_MACHINE 62        /* EM_X86_64 */
#define ARCH_RELATIVE_RELOCATION 8 /* R_X86_64_RELATIVE */
#define ARCH_MIN_INSTRUCTION_BYTES 1
#define ARCH_MAX_INSTRUCTION_BYTES 15
#define ARCH_BREAKPOINT_BYTE 0xcc /* What a uprobe or a debugger puts in the code: int3. */

/* Names a runtime's header for this processor, which lies beside the file that includes it. */
#define ARCH_HEADER(stem) ARCH_QUOTED(stem##_x86_64.h)
#define ARCH_QUOTED(text) #text

/* The registers, numbered as in DWARF. Outside arch/, only the last five names may be used. */
enum unwind_register {
	UNWIND_AX,
	UNWIND_DX,
	UNWIND_CX,
	UNWIND_BX,
	UNWIND_SI,
	UNWIND_DI,
	UNWIND_FP,
	UNWIND_SP,
	/* The second register that a rule restores, besides the frame pointer. The dynamic linker's
	 * trampolines keep the address of their frame in it. */
	UNWIND_BASE = UNWIND_BX,
	UNWIND_GOROUTINE = 14,   /* Go code keeps the running goroutine in it. */
	N_UNWIND_REGISTERS = 16, /* A power of two. */
};

#define UNWIND_R12_TO_R15 0xf000
/* DWARF's number for the program counter. */
#define UNWIND_PC_COLUMN 16

/* The number of general registers at the start of struct pt_regs, where a static probe's arguments
 * may be. */
#define N_PROBE_ARGUMENT_WORDS 15
/* A leaf function may keep data this far below the stack pointer. */
#define RED_ZONE 128
/* Where a Go executable keeps the running goroutine, relative to the thread pointer. */
#define GOROUTINE_TLS_OFFSET (-8)
/* Where struct sigcontext keeps the stack pointer. */
#define SIGCONTEXT_SP_OFFSET (15 * 8)

/* The struct unwind_rule at a function's first instruction. */
#define RULE_AT_ENTRY                                    \
	((struct unwind_rule){.kind = UNWIND_CFA,        \
			      .cfa_register = UNWIND_SP, \
			      .cfa_offset = 8,           \
			      .ra_place = PLACE_AT_CFA,  \
			      .ra_offset = -8})

/* An object's unwind table, as profd-elf writes it and as BPF and the daemon search it.
 *
 * The table is an array of 16-byte cells and refers only to itself, so it is copied into an arena
 * as it is:
 *
 *   cell 0            struct unwind_header
 *   cells from 1      n_pages + 1 words: for each page, the number of the first row at or after
 *                     its start; the last word is the number of rows
 *   from rules_cell   a struct unwind_rule per cell
 *   from rows_cell    a word per row: its offset in its page << 16 | its rule
 *
 * Rows are sorted by file offset, and each holds until the next. The first row starts the first
 * page. Code outside the pages has the rule UNWIND_NONE. */
#pragma once

#include <linux/types.h>

#include "arch_registers.h"

#define UNWIND_PAGE_BITS 10
#define UNWIND_MAX_RULES 65536

enum unwind_kind {
	UNWIND_NONE,         /* No table covers this code: see bpf/stack/generated.h. */
	UNWIND_UNSUPPORTED,  /* Described in a way that we cannot follow: the stack is cut. */
	UNWIND_ROOT,         /* The outermost frame. */
	UNWIND_CFA,          /* CFA = cfa_register + cfa_offset */
	UNWIND_CFA_LOAD,     /* CFA = *(cfa_register + 8 * cfa_index + cfa_offset) + cfa_extra */
	UNWIND_CFA_PLT,      /* As UNWIND_CFA, plus 8 where (pc & 15) >= cfa_extra */
	UNWIND_CFA_INJECTED, /* As UNWIND_CFA, but the "caller" was interrupted and made no call. */
	UNWIND_CFA_CLONE,    /* As UNWIND_CFA, but the root in the thread that clone() has made. */
	UNWIND_CFA_BOTTOM,   /* As UNWIND_CFA where it is interrupted, and otherwise the root. */
	UNWIND_SIGNAL,       /* The kernel saved all registers at sp + cfa_offset. */
	UNWIND_CFA_SIZE,     /* As UNWIND_CFA, plus sp: the register holds the frame's size. */
	UNWIND_CFA_SIZE_LOAD, /* As UNWIND_CFA_LOAD, plus sp. */
	/* The rest are for Go's runtime, which leaves a goroutine's stack for the thread's own.
	 * unwind_go.h explains them. */
	UNWIND_GO_SYSTEM,    /* CFA = the goroutine's saved stack pointer + cfa_extra */
	UNWIND_GO_GROWTH,    /* The caller is at the goroutine's saved stack pointer and pc. */
	UNWIND_GO_C_CALL,    /* CFA = the top of the goroutine's stack - a depth + cfa_extra */
	UNWIND_GO_SCHEDULER, /* As UNWIND_CFA, and the thread has given up its goroutine. */
	N_UNWIND_KINDS,
};

/* The cfa_extra of an UNWIND_CFA rule in a function that never returns. Only such a function can be
 * at the bottom of a hand-made stack, such as a coroutine's, with 0 for its return address. */
#define UNWIND_NEVER_RETURNS 1

/* Where a caller's register is. */
enum unwind_place {
	PLACE_SAME,     /* Unchanged. */
	PLACE_LOST,     /* Nowhere. */
	PLACE_AT_CFA,   /* In memory at CFA + offset. */
	PLACE_AT_FP,    /* In memory at this frame's frame pointer + offset. */
	PLACE_AT_SP,    /* In memory at this frame's stack pointer + offset. */
	PLACE_REGISTER, /* In the register numbered `offset`. */
	N_UNWIND_PLACES,
};

/* Where Go's runtime keeps g.m, m.curg, g.sched.sp and g.sched.pc, in words. */
struct go_fields {
	__u8 thread, goroutine, saved_sp, saved_pc;
};

/* Where a call from Go into C keeps the goroutine and the depth in its stack, in words above the
 * stack pointer; and the word of g.stack.hi. */
struct go_c_call {
	__u8 goroutine, depth, stack_top;
};

/* How to get from a frame to its caller's. CFA is DWARF's "canonical frame address", which we take
 * for the caller's stack pointer. Besides that and the return address (ra), a rule restores only
 * the two registers from which a CFA is commonly computed: UNWIND_FP and UNWIND_BASE. A register's
 * number has a whole byte, so the rule serves any processor. */
struct unwind_rule {
	union {
		__s32 cfa_offset;
		struct go_fields go;
		struct go_c_call c_call;
	};
	__s16 cfa_extra;
	__s16 ra_offset, fp_offset, base_offset;
	__u8 cfa_register;
	__u8 cfa_index; /* A register number; 0 means that there is no index. */
	__u8 kind : 4, ra_place : 4;
	__u8 fp_place : 4, base_place : 4;
};

struct unwind_header {
	__u32 first_page; /* A file offset >> UNWIND_PAGE_BITS. */
	__u32 n_pages;
	__u32 rules_cell;
	__u32 rows_cell;
};

union unwind_cell {
	struct unwind_header header;
	struct unwind_rule rule;
	__u32 words[4];
};

_Static_assert(sizeof(union unwind_cell) == 16, "a rule fills one cell");
_Static_assert(N_UNWIND_KINDS <= 16 && N_UNWIND_PLACES <= 16, "each has 4 bits in a rule");

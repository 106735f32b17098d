/* The records that describe V8's functions and their code to the daemon. */
#pragma once

#include "bpf/shared/runtime_records.h"

/* Every record of V8 has one of these after its head. The tiers are in the order of V8's own kinds
 * of code. */
enum v8_record_kind {
	V8_RECORD_SCRIPT,
	V8_RECORD_FUNCTION,
	V8_RECORD_BASELINE,
	V8_RECORD_MAGLEV,
	V8_RECORD_TURBOFAN,
};

/* A text is a list of pieces, since the parts of one string may differ in their encoding. A piece
 * has 16 bits with its size in bytes, plus V8_PIECE_IS_WIDE if it is in UTF-16 and not in Latin-1.
 * Its characters follow. */
#define V8_MAX_TEXT_BYTES 1024
#define V8_PIECE_IS_WIDE 0x8000

/* The code's own function, and those that are inlined into it. */
#define V8_MAX_FUNCTIONS 256
/* The limit for each part of a record. A part of just this size may have been cut. */
#define V8_MAX_PART_BYTES (128 << 10)

/* A frame's `place` is an offset in the bytecode or in the machine code, with these flags. */
#define V8_PLACE_OFFSET 0x0fffffff
#define V8_PLACE_NOWHERE V8_PLACE_OFFSET /* Only the function is known. */
#define V8_PLACE_IS_LEAF (1 << 28)       /* The offset is not that of a return address. */
#define V8_PLACE_IS_NEARBY (1 << 29)     /* The thread is only somewhere near the offset. */

/* Each part is a copy of one of V8's tables, unless its comment says otherwise. */
enum v8_part {
	V8_PART_NAME,      /* In a function: its name, as a text. */
	V8_PART_FUNCTIONS, /* In code: ids of function records. The code's own is the first. */
	V8_PART_POSITIONS, /* In baseline code, this is the table of lengths. */
	V8_PART_BYTECODES, /* Only in baseline code. */
	V8_PART_SITES,     /* In optimized code: where each inlined function was called. */
	V8_PART_SAFEPOINTS,
	/* The last two are only in Maglev's code. An exit is where it returns to the interpreter if
	 * one of its assumptions fails. */
	V8_PART_EXITS,
	V8_PART_TRANSLATIONS,
	V8_N_PARTS,
	/* A script has its name, the start of its object, and the start of its source. */
	V8_PART_SCRIPT = V8_PART_POSITIONS,
	V8_PART_SOURCE = V8_PART_BYTECODES,
	V8_PART_INSTRUCTIONS = V8_PART_BYTECODES, /* Only in Maglev's code. */
};

/* A source up to the first size is sent whole. Of any other, the second size is sent. */
#define V8_SMALL_SOURCE_BYTES 8192
#define V8_SOURCE_HEAD_BYTES 512

/* Describes a script, a function, or the code of one tier. The parts follow, in their order. */
struct v8_code_record {
	struct runtime_code_record head;
	__u32 kind;    /* enum v8_record_kind */
	__u32 version; /* 100 times V8's major version, plus the minor one. */
	union {
		struct {
			__u64 address;
			__u32 length; /* Of its source, in UTF-16 units; 0 if that is unknown. */
			__u32 thread_id : 31, is_wide : 1;
		} script;
		struct {
			__u64 script; /* The id of a script record, or 0 if it has no script. */
			__s32 start;  /* The position at which it begins in the script. */
		} function;
		struct {
			__u32 safepoint_widths; /* For v8_safepoint_widths_unpack(). */
			__u32 first_exit;       /* An offset in the machine code. */
		} optimized;
	};
	__u32 sizes[V8_N_PARTS];
};

/* The sizes in bytes of the fields of a safepoint, which V8 chooses for each table. A safepoint is
 * a return address; if `exit` is not 0, the exit's number and its address, each plus 1; and a rest.
 */
struct v8_safepoint_widths {
	__u32 address, exit, rest, all;
};

static inline struct v8_safepoint_widths v8_safepoint_widths_unpack(__u32 packed, __u32 kind)
{
	__u32 has_exits = packed & 1, address = packed >> 4 & 7,
	      exit = (packed >> 7 & 7) * has_exits;
	__u32 rest = (packed >> 1 & 7) + (kind == V8_RECORD_MAGLEV);
	return (struct v8_safepoint_widths){address, exit, rest,
					    address * (1 + has_exits) + exit + rest};
}

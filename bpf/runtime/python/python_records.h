/* What the daemon tells the Python walker about a process, and how the walker describes a code
 * object. */
#pragma once

#include "bpf/shared/runtime_records.h"

#define PYTHON_MAX_NAME_BYTES 2048
#define PYTHON_MAX_LINES_BYTES (128 << 10)

/* How a code object maps instructions to lines, named after the version that introduced it. */
enum python_line_format {
	PYTHON_LINES_3_6,
	PYTHON_LINES_3_10,
	PYTHON_LINES_3_11,
};

/* Where one build of CPython keeps the fields that the walker reads. Values are offsets in bytes
 * unless a comment says otherwise. An optional field is 0 in a version that lacks it. */
struct python_layout {
	__u16 runtime_interpreters, interpreter_next, interpreter_threads;
	__u16 thread_next, thread_id;
	__u16 thread_cframe; /* Optional: a pointer to the struct that `thread_frame` is in. */
	__u16 thread_frame;
	__u16 cframe_previous; /* Optional, with thread_cframe. */
	/* Optional: a pointer into the native frame of the innermost call of the evaluation
	 * function, in a version that has no `thread_cframe`. */
	__u16 thread_mark;

	__u16 frame_size; /* How much of a frame is read. */
	__u16 frame_previous, frame_code, frame_instruction;
	/* Optional: if set, frame_instruction is an int in units of this many bytes, and not a
	 * pointer. */
	__u16 instruction_unit;
	/* If both of the next two are 0, each frame has its own call of the evaluation function. */
	__u16 frame_is_entry; /* Optional: set in the first frame of such a call. */
	__u16 frame_owner;    /* Optional: each call begins with a shim, known by its owner. */
	__u16 frame_copy;     /* Optional: which of the per-thread copies of the bytecode runs. */

	__u16 code_size;       /* How much of a code object is read. */
	__u16 code_plain_name; /* co_name. From 3.11, code_name is co_qualname. */
	__u16 code_name, code_file, code_lines, code_first_line;
	__u16 code_bytecode, code_first_traceable, code_version, code_copies; /* Optional. */
	__u16 line_format; /* enum python_line_format */

	__u16 object_type, object_length, type_name, bytes_data;
	__u16 string_state, string_ascii_data, string_wide_data;
	__u16 string_kind_bit; /* In the state: 3 bits of kind, then "compact", then "ascii". */
};

/* These are the same in every version that has them. */
#define PYTHON_THREAD_PREVIOUS 0
#define PYTHON_FIRST_SHIM_OWNER 3
#define PYTHON_COPIES_ENTRIES 8
#define PYTHON_POINTER_TAGS 3ULL

struct python_process {
	__u64 runtime;              /* The address of _PyRuntime. */
	__u64 code_type;            /* The address of PyCode_Type. */
	__u64 eval;                 /* The address of the evaluation function. */
	__u64 text_start, text_end; /* The interpreter's machine code. */
	struct python_layout layout;
};

enum python_text {
	PYTHON_NAME,
	PYTHON_FILE,
	PYTHON_LINES,
	PYTHON_PLAIN_NAME,
	N_PYTHON_TEXTS,
};

/* Describes a code object. The texts follow, in the order of enum python_text. For Python, a
 * frame's `place` is the offset of its instruction in bytes, and is negative before the first
 * instruction. */
struct python_code_record {
	struct runtime_code_record head;
	__u32 line_format;
	__s32 first_line;
	__s32 first_traceable; /* An offset in bytes. A frame before it is still being set up. */
	__u32 sizes[N_PYTHON_TEXTS];
	__u8 widths[N_PYTHON_TEXTS]; /* Bytes per character; 0 if the text could not be read. */
};

/* What the walker is told about a process that runs V8. */
#pragma once

#include "bpf/runtime/v8/v8_code_layout.h"

/* What the step needs to know of one version of V8, beyond struct v8_code_layout. */
struct v8_frame_layout {
	/* Instance types: of the object that holds instructions, and the range of functions. */
	__u16 type_instructions, first_function_type, last_function_type;
	__u8 function_shared; /* The offset of a function's SharedFunctionInfo. */
	__u8 header_size;     /* How far into their object the instructions begin. */
	/* The offset at which a Code points to its instructions, or 0 if it holds them itself. */
	__u8 code_start;
	__u8 kind_regexp;
	/* The type of the frame in which JavaScript calls a builtin that is written in C++. */
	__u8 frame_builtin_exit;
	__u8 frame_wasm; /* The type of the frame of a function in WebAssembly. */
};

/* What generated code is called that has no name which the walker could read. */
enum v8_label {
	V8_LABEL_REGEXP,
	V8_LABEL_WASM,
	V8_LABEL_STUB,
	V8_N_LABELS,
};

struct v8_process {
	/* The builtins are the machine code that V8's own compiler made when V8 was built. They lie
	 * in one piece, at this address and at this offset in the file. */
	__u64 builtins, builtins_offset, builtins_size;
	__u64 builtins_first_word; /* It tells a copy of them in anonymous memory. */
	struct v8_frame_layout frames;
	struct v8_code_layout code;
};

/* What the walker remembers during one stack. */
struct v8_walk {
	struct v8_code_memory code;
	__u32 n_searched_bytes; /* For headers of code. */
	__u8 caller_is_unbuilt; /* The next frame is still being built, by the builtin before it. */
	__u8 has_registers;     /* The leaf had no frame, and the state still has its registers. */
};

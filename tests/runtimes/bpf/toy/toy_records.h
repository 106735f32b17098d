/* The data of the toy interpreter (tests/workloads/toy_vm.c), and what its walker is told. */
#pragma once

#include <linux/types.h>

/* In the interpreter. The walker sends a copy as the description of the code. */
struct toy_function {
	char name[32], file[32];
	__u64 first_line;
};

/* In the interpreter, which has one thread. Its global `toy_current` points to the innermost. */
struct toy_frame {
	__u64 caller;   /* The address of a struct toy_frame, or 0. */
	__u64 function; /* The address of a struct toy_function. */
	__u32 line;
	__u32 is_entry; /* Native code called it, through toy_eval(). */
};

struct toy_process {
	__u64 current; /* The address of `toy_current`. */
};

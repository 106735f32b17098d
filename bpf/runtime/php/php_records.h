/* What the daemon tells the PHP walker about a process, and the parts of the Zend engine's structs
 * that are the same in every version. Offsets are in bytes. */
#pragma once

#include "bpf/runtime/named_records.h"

#define PHP_FRAME_OPLINE 0
#define PHP_FRAME_FUNCTION 24
#define PHP_FRAME_THIS 32
#define PHP_FRAME_FLAGS 40
#define PHP_FRAME_CALLER 48
#define PHP_FRAME_BYTES 56
#define PHP_CALL_IS_TOP (1 << 17)
#define PHP_CALL_IS_GENERATOR (1 << 24)

#define PHP_FUNCTION_NAME 8
#define PHP_FUNCTION_CLASS 16
#define PHP_INTERNAL_BYTES 24 /* How much of an internal function is read. */
#define PHP_TYPE_INTERNAL 1
#define PHP_TYPE_USER 2
#define PHP_TYPE_EVAL 4

#define PHP_OPLINE_LINE 24
#define PHP_OPLINE_BYTES 32
#define PHP_CLASS_NAME 8
#define PHP_OBJECT_CLASS 16
#define PHP_TYPE_OBJECT 8
#define PHP_STRING_HASH 8
#define PHP_STRING_TEXT 24
#define PHP_GENERATOR_FRAME 56
#define PHP_GENERATOR_DELEGATE 152 /* The generator that it yields from. */

/* The offsets that differ. */
struct php_layout {
	__u16 globals_frame;
	__u16 function_n_oplines, function_oplines;
	__u16 function_file; /* The first line follows it. */
};

struct php_process {
	__u64 current_frame;   /* The address of EG(current_execute_data). */
	__u64 generator_class; /* The address of zend_ce_generator. */
	__u64 eval_start, eval_end;
	__u64 has_registers; /* The evaluator keeps its frame and its opline in fixed registers. */
	struct php_layout layout;
};

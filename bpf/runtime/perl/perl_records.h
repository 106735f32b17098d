/* What the daemon tells the Perl walker about a process, and the parts of Perl's structs that are
 * the same in every version. Offsets are in bytes. */
#pragma once

#include "bpf/runtime/named_records.h"

/* Perl starts another stack of contexts when C code calls back, as for `sort` or a signal. */
#define PERL_STACK_VALUES 0
#define PERL_STACK_CONTEXTS 8
#define PERL_STACK_OUTER 16
#define PERL_STACK_TOP 32

#define PERL_CONTEXT_STATEMENT 16 /* The one that has entered it. */
#define PERL_CONTEXT_RETURN 48    /* 0 if it returns to C code. */
#define PERL_CONTEXT_REQUIRED 64  /* In an eval, the name of the file. */
#define PERL_CONTEXT_SUB 72
#define PERL_CONTEXT_OLD_DEPTH 80
#define PERL_CONTEXT_TYPE_MASK 0xf
#define PERL_CONTEXT_IS_SORT 0
#define PERL_CONTEXT_IS_BLOCK 2
#define PERL_CONTEXT_IS_SUB 9
#define PERL_CONTEXT_IS_EVAL 11
#define PERL_EVAL_IS_BLOCK 0xc0 /* As `eval {}` and `try {}` are. */
#define PERL_SUB_IS_FAKE 0x80   /* It stands for the code around a regular expression's. */

#define PERL_STATEMENT_LINE 36
#define PERL_STATEMENT_FILE 48
#define PERL_STATEMENT_SERIAL 60

#define PERL_VALUE_FLAGS 12
#define PERL_VALUE_ARRAY 16
#define PERL_TYPE_GLOB 9
#define PERL_TYPE_ARRAY 11
#define PERL_TYPE_SUB 13
#define PERL_HASH_HAS_NAMES 0x2000000

/* The rest are offsets into the values' bodies. */
#define PERL_SUB_PACKAGE 32
#define PERL_SUB_GLOB 56
#define PERL_SUB_FILE 64
#define PERL_SUB_FLAGS 92
#define PERL_SUB_DEPTH 96
#define PERL_SUB_HAS_NAME 0x8000 /* It has that in the place of a glob. */
#define PERL_SUB_IS_LEXICAL 0x10000
#define PERL_GLOB_NAME 32
#define PERL_GLOB_PACKAGE 40
#define PERL_HASH_LAST_BUCKET 24
#define PERL_HASH_NAMES 32 /* From 5.36. Before, they follow the buckets. */
#define PERL_NAMES_COUNT 28
#define PERL_KEY_TEXT 8

enum perl_kind {
	PERL_SUB,
	PERL_TOP_LEVEL,
	PERL_EVAL,
};

struct perl_process {
	/* Where PL_curcop and PL_curstackinfo are: in the thread's interpreter if there are
	 * threads, and otherwise in memory. */
	__u64 statement, stack;
	__u32 has_threads;
	__u32 has_names_in_body;
	__u64 context_bytes;
};

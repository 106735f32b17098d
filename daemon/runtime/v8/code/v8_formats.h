/* Where each version of V8 keeps the tables that lead from its code to positions in the source, and
 * how it encodes them.
 * Node's binaries do not export all of these facts, so they are listed here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/runtime/v8/v8_code_layout.h"

struct v8_format {
	struct v8_code_layout layout; /* Without the instance types. */
	/* Whether a position table has unsigned code offsets with two flags below them. The older
	 * form has one flag, in the sign. */
	bool has_two_flags;
	/* These two have a digit for each bytecode: its size, and how many of its operands a prefix
	 * widens. */
	const char *bytecode_sizes, *scaled_operands;
	/* A digit for each opcode of a translation: the number of its operands. NULL in a version
	 * without Maglev. */
	const char *translation_operands;
};

/* Returns NULL for a version that is not listed. */
const struct v8_format *v8_format_find(uint32_t version);

/* Finds V8's builtins in a file by content, so that a stripped build has them too. */
#pragma once

#include "elf/file/segments.h"
#include "runtime/examiner.h"

struct v8_builtins {
	uint64_t start, end; /* Their addresses, or zeros. */
	/* V8's table of their places. If it was not found, `n` is 0 and the range has padding. */
	const uint8_t *table;
	size_t stride, n;
};

struct v8_builtins v8_builtins_find(const struct segments *segments);
/* Calls `add` for each builtin, with the name that its symbol would have. */
void v8_builtins_name(const struct segments *segments, const struct v8_builtins *builtins,
		      examiner_name_fn *add, void *data);

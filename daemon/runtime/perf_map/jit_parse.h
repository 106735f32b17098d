/* Parses the two formats in which runtimes list their JIT code: perf maps and jitdump files. The
 * profiled program appends to the file while it is being read, so each parser takes only complete
 * entries, calls back for each one, and returns the number of bytes consumed. Nothing is allocated,
 * because a search may pass over millions of entries. */
#pragma once

#include "runtime/perf_map/jit_news.h"

/* Longer names are cut. */
#define JIT_MAX_NAME 1024

/* The entry's name points into the parser's input, and no NUL ends it. */
typedef void jit_parse_fn(void *context, const struct jit_entry *entry, size_t name_length);

/* Parses lines of the form "HEXSTART HEXSIZE name", and skips any other line. */
size_t jit_parse_perf_map(const char *text, size_t size, jit_parse_fn *take, void *context);

struct jitdump_state {
	bool has_header;
	/* Records have times, on the monotonic clock of the writer's time namespace. */
	bool has_times;
	bool damaged; /* Nothing more can be read. */
};

/* Parses jitdump records. The result exceeds `size` if the rest of the last record, its machine
 * code, can be skipped. */
size_t jit_parse_jitdump(struct jitdump_state *state, const void *data, size_t size,
			 jit_parse_fn *take, void *context);

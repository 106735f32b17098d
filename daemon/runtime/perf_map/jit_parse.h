/* The two formats in which runtimes list their code. The files are written by the profiled program
 * and grow while we read, so each parser takes what is whole, calls back for each entry of it, and
 * returns how many bytes it is done with. Nothing is allocated: a search passes over millions. */
#pragma once

#include "runtime/perf_map/jit_news.h"

/* Longer names are cut. */
#define JIT_MAX_NAME 1024

/* The entry's name points into the parser's input, and no NUL ends it. */
typedef void jit_parse_fn(void *context, const struct jit_entry *entry, size_t name_length);

/* Lines of "HEXSTART HEXSIZE name". Those of another shape are passed over. */
size_t jit_parse_perf_map(const char *text, size_t size, jit_parse_fn *take, void *context);

struct jitdump_state {
	bool has_header;
	bool has_times; /* On the monotonic clock of the writer's time namespace. */
	bool damaged;   /* Nothing more can be read. */
};

/* The result exceeds `size` if the rest of the last record, its machine code, is not needed. */
size_t jit_parse_jitdump(struct jitdump_state *state, const void *data, size_t size,
			 jit_parse_fn *take, void *context);

/* Finds which functions are running at an offset in TurboFan's or Maglev's code, and where in
 * each. */
#pragma once

#include "bpf/runtime/v8/v8_code_records.h"
#include "runtime/v8/code/v8_landmarks.h"

/* A call that has been inlined. */
struct v8_site {
	uint32_t function; /* The callee's index among the code's functions. It may be too high. */
	int32_t position;  /* Of the call, in the caller. */
	uint32_t site;     /* The caller's, as in struct v8_point. It is always an earlier one. */
};

struct v8_optimized {
	struct v8_points ranges; /* Each holds until the next. Maglev has none before Node 25. */
	struct v8_points marks;  /* Each holds for one offset: a return address, or an exit. */
	struct v8_landmarks landmarks; /* For what the ranges lack. */
	struct v8_site *sites;
	uint32_t n_sites;
};

/* `functions` has the points of each function's bytecode. */
struct v8_optimized v8_optimized_decode(const struct v8_format *format,
					const struct v8_code_record *record,
					const struct cursor parts[static V8_N_PARTS],
					const struct v8_points *functions, uint32_t n_functions);
void v8_optimized_clear(struct v8_optimized *code);
size_t v8_optimized_bytes(const struct v8_optimized *code);

/* Returns the point for a frame's place. Its site is one of the code's, 0 or V8_UNKNOWN_SITE. Sets
 * *is_nearby if the point is only near the place. */
struct v8_point v8_optimized_find(const struct v8_optimized *code, uint32_t place, bool *is_nearby);

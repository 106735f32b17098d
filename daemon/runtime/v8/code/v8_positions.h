/* Reads V8's tables from offsets in code to positions, which count the characters of a script. */
#pragma once

#include "base/cursor.h"
#include "runtime/v8/code/v8_formats.h"

#define V8_NO_POSITION (-1)
/* The site of a point of which it is not even known in which function it is. */
#define V8_UNKNOWN_SITE UINT32_MAX

/* Says where in the source the code at an offset comes from. */
struct v8_point {
	uint32_t offset;
	int32_t position;
	/* 0 in the code's own function. In an inlined one, 1 more than the index of its site. */
	uint32_t site;
};

/* The points are sorted by their offsets. */
struct v8_points {
	struct v8_point *at;
	uint32_t n;
};

/* Makes a point from V8's 64-bit SourcePosition. */
struct v8_point v8_point_unpack(uint32_t offset, uint64_t packed);

/* Frees an array of sorted points, and returns them in just the memory that they need. */
struct v8_points v8_points_take(GArray *points);
/* Returns how many of the points are at or before the offset. */
uint32_t v8_points_count_to(struct v8_points points, uint32_t offset);
/* Returns the last point at or before the offset, or NULL. */
const struct v8_point *v8_points_find(struct v8_points points, uint32_t offset);

/* Decodes the position table of bytecode or of optimized code. If the table is damaged, or
 * `is_cut`, then the last point says that the rest is unknown. */
struct v8_points v8_positions_decode(const struct v8_format *format, struct cursor table,
				     bool is_cut);

/* Returns the points of baseline code. Its table has only the length of each bytecode's machine
 * code, so this takes the bytecodes and their points too. Returns no points if the table and the
 * bytecodes do not end together. */
struct v8_points v8_positions_of_baseline(const struct v8_format *format, struct cursor lengths,
					  struct cursor bytecodes, struct v8_points positions);

/* Decodes HotSpot's compressed table of a method's lines. */
#pragma once

#include "base/cursor.h"

/* The line of the bytecodes from `index` on. Both have 16 bits in a class file. */
struct java_line {
	uint16_t index, line;
};

/* Returns an array of struct java_line, sorted by index. If the table is cut short, the bytecodes
 * after its last entry have line 0. */
GArray *java_lines_decode(struct cursor table, uint8_t bias);
/* Returns the line of the bytecode at `index`, or 0. */
uint32_t java_lines_find(const struct java_line *lines, uint32_t n_lines, uint32_t index);

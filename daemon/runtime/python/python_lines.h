/* Decodes the tables in which CPython's code objects map instructions to lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "bpf/runtime/python/python_records.h"

/* The instructions from the end of the previous run up to the bytecode offset `end` belong to
 * `line`. */
struct python_run {
	uint32_t end, line;
};

/* Decodes a line table into an array of struct python_run. If the table is damaged or `is_cut`, the
 * result covers only the start of the code. */
GArray *python_lines_decode(enum python_line_format format, int32_t first_line, const void *table,
			    size_t size, bool is_cut);

/* Returns the line of the instruction at that offset, or 0 if it has none, like some that the
 * compiler adds. */
uint32_t python_lines_find(const GArray *runs, uint32_t instruction);

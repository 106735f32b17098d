/* Decodes the tables in which CPython's code objects map instructions to lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "bpf/runtime/python/python_records.h"

/* Up to this offset in the bytecode, from the end of the run before, instructions have this line.
 */
struct python_run {
	uint32_t end, line;
};

/* An array of struct python_run. Of a table that is damaged or `is_cut`, it covers the start. */
GArray *python_lines_decode(enum python_line_format format, int32_t first_line, const void *table,
			    size_t size, bool is_cut);

/* 0 for an instruction that has no line, as some that the compiler adds. */
uint32_t python_lines_find(const GArray *runs, uint32_t instruction);

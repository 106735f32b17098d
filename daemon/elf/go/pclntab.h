/* Reads the table of functions that Go's runtime keeps for its own tracebacks, and that stripping
 * therefore leaves in place (.gopclntab). Go 1.18 and later. */
#pragma once

#include <glib.h>

#include "elf/file/segments.h"

/* Points into the image, as do all the strings below. */
struct pclntab {
	const struct segments *segments;
	bool has_start_lines; /* From Go 1.20. */
	uint32_t n_functions;
	struct cursor names, units, files, values, functions;
	uint64_t text;         /* The address that functions count from. */
	uint64_t inline_trees; /* The address that their inlined calls count from, or 0. */
};

enum go_flag {
	GO_TOP_FRAME = 1, /* Go's tracebacks end here. */
	GO_WRITES_SP = 2, /* It moves the stack pointer in ways that `sp_table` does not show. */
};

struct go_function {
	uint64_t start, end; /* With the padding after it. */
	const char *name;
	uint32_t start_line; /* Or 0. */
	uint32_t unit;
	uint8_t flags;
	/* For pclntab_runs(). */
	uint32_t sp_table, file_table, line_table, inline_table;
	uint32_t inline_tree;
};

/* A value that holds over a range of a function's code. */
struct go_run {
	uint64_t start, end;
	int32_t value;
};

struct go_inlined {
	const char *name;
	uint32_t start_line;   /* Or 0. */
	uint64_t call_address; /* An instruction that has the position of the call. */
};

/* False unless a table that we can read is at `address`. Leaves the two addresses 0. */
bool pclntab_parse(const struct segments *segments, uint64_t address, struct pclntab *ret);

/* Starts with *index at 0 and *f zeroed. Functions rise and are disjoint; damaged ones are skipped.
 */
bool pclntab_next(const struct pclntab *t, uint32_t *index, struct go_function *f);
/* Replaces the contents of `runs`, an array of struct go_run, with one of the function's tables. */
void pclntab_runs(const struct pclntab *t, const struct go_function *f, uint32_t table,
		  GArray *runs);
/* The value at `address`, or -1. */
int32_t pclntab_value(const GArray *runs, uint64_t address);
/* The path for a value of the function's `file_table`, or "". */
const char *pclntab_file(const struct pclntab *t, const struct go_function *f, int32_t value);
/* The call for a value of its `inline_table`. False if what is there is not one. */
bool pclntab_inlined(const struct pclntab *t, const struct go_function *f, int32_t value,
		     struct go_inlined *ret);

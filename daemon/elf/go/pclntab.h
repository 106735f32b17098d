/* Reads .gopclntab, the table of functions that Go's runtime keeps for its own tracebacks.
 * Stripping leaves it in place, since the runtime needs it. Go 1.18 and later are supported. */
#pragma once

#include <glib.h>

#include "elf/file/segments.h"

/* A parsed table. It points into the object's bytes, as do all the strings below. */
struct pclntab {
	const struct segments *segments;
	bool has_start_lines; /* True for Go 1.20 and later. */
	uint32_t n_functions;
	struct cursor names, units, files, values, functions;
	uint64_t text;         /* The base address that functions' starts are relative to. */
	uint64_t inline_trees; /* The base address of the lists of inlined calls, or 0. */
};

enum go_flag {
	GO_TOP_FRAME = 1, /* Go's tracebacks end here. */
	/* The function changes the stack pointer in ways that `sp_table` does not show. */
	GO_WRITES_SP = 2,
};

struct go_function {
	uint64_t start, end; /* The range includes the padding after the function. */
	const char *name;
	uint32_t start_line; /* The line of its definition, or 0 if unknown. */
	uint32_t unit;
	uint8_t flags;
	/* The offsets of the function's tables, to pass to pclntab_runs(). */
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
	uint32_t start_line;   /* The line of its definition, or 0 if unknown. */
	uint64_t call_address; /* An instruction whose file and line are those of the call site. */
};

/* Returns false unless a table that we can read is at `address`. Leaves `text` and `inline_trees`
 * at 0, for the caller to fill in. */
bool pclntab_parse(const struct segments *segments, uint64_t address, struct pclntab *ret);

/* Reads the next function into *f, or returns false at the end. Before the first call, set *index
 * to 0 and zero *f. Functions come in order of address and do not overlap; damaged ones are
 * skipped. */
bool pclntab_next(const struct pclntab *t, uint32_t *index, struct go_function *f);
/* Replaces the contents of `runs`, an array of struct go_run, with one of the function's tables. */
void pclntab_runs(const struct pclntab *t, const struct go_function *f, uint32_t table,
		  GArray *runs);
/* Returns the value of the run that holds `address`, or -1. */
int32_t pclntab_value(const GArray *runs, uint64_t address);
/* Returns the path for a value from the function's `file_table`, or "". */
const char *pclntab_file(const struct pclntab *t, const struct go_function *f, int32_t value);
/* Reads the inlined call for a value from the function's `inline_table`. Returns false if the data
 * there is not a valid call. */
bool pclntab_inlined(const struct pclntab *t, const struct go_function *f, int32_t value,
		     struct go_inlined *ret);

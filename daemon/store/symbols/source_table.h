/* A source table is what is kept of a source map: for each position in a generated script, the file
 * and line that it was made from. profd-elf makes it (elf/source_map.h).
 *
 * It is a struct source_table, then its spans and its names, each in the order of their positions,
 * and then strings that end with NUL. Positions count UTF-16 units from the start of the script. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A span reaches to the next one, or to the end of its line in the script. */
struct source_span {
	uint32_t position;
	uint32_t file; /* An offset in the strings. */
	uint32_t line; /* 0 if the span was made from no source. */
};

/* The identifier at this position had another name in the source. */
struct source_name {
	uint32_t position, name;
};

struct source_table {
	uint32_t n_spans, n_names;
	struct source_span spans[];
};

/* The other functions may be used only on bytes that have passed this check. */
bool source_table_is_valid(GBytes *bytes);
/* Returns the line of `position`, whose line in the script begins at `line_start`, and sets
 * *ret_file. Returns 0 if the position was made from no source. */
uint32_t source_table_find_line(const struct source_table *t, uint32_t line_start,
				uint32_t position, const char **ret_file);
/* Returns the original name of the identifier that begins just there, or NULL. */
const char *source_table_find_name(const struct source_table *t, uint32_t position);

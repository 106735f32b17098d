/* Writes a table for programs to read, as TSV or JSON, row by row as the rows arrive. Columns and
 * rows have the form given in io.profd.Profiler.varlink. */
#pragma once

#include <jansson.h>

#include "cli/show/moment.h"
#include "cli/show/source_text.h"
#include "cli/terminal/output.h"

enum data_syntax {
	DATA_TSV,
	DATA_JSON,       /* An array of objects. */
	DATA_JSON_LINES, /* One object per line, for a table that never ends. */
};

struct table_data {
	enum data_syntax syntax;
	struct output *out;
	struct source_text *sources;
	GArray *columns; /* NULL until the table starts. */
	size_t n_rows;
	struct moment moment;
};

/* Does nothing if the table has started already. */
void table_data_start(struct table_data *t, json_t *columns);
void table_data_add(struct table_data *t, const json_t *cells);
void table_data_end(struct table_data *t);
void table_data_clear(struct table_data *t);

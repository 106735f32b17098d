/* Lays out a table for people to read. Rows are measured first and printed later, so that columns
 * line up. If the table is too wide, the text, source and bar columns shrink, and the numbers do
 * not. */
#pragma once

#include <jansson.h>

#include "cli/show/source_text.h"
#include "cli/terminal/output.h"

struct table_text;

/* `columns`, and a row's `cells`, have the form given in io.profd.Profiler.varlink. */
struct table_text *table_text_new(json_t *columns, struct source_text *sources);
void table_text_free(struct table_text *t);
bool table_text_has_columns(const struct table_text *t, const json_t *columns);

/* Columns only ever grow, so more rows can be measured after some were printed. */
void table_text_measure(struct table_text *t, const json_t *cells);
void table_text_put_header(struct table_text *t, struct output *out);
void table_text_put_row(struct table_text *t, const json_t *cells, const char *style,
			struct output *out);

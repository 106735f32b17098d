/* Builds the cells that the views' tables have in common, so that a column key means the same in
 * every view. A row is a JSON object that maps column keys to cells. */
#pragma once

#include "query/report/view.h"

/* Columns that only machine-readable formats show. cells_of_cost() fills the sample columns, and
 * cells_name() fills the place columns. */
#define SAMPLE_COLUMNS                                            \
	{"self_samples", NULL, COLUMN_COUNT, FOR_PROGRAMS},       \
	{                                                         \
		"total_samples", NULL, COLUMN_COUNT, FOR_PROGRAMS \
	}
#define PLACE_COLUMNS                                                                          \
	{"file", NULL, COLUMN_TEXT, FOR_PROGRAMS}, {"line", NULL, COLUMN_COUNT, FOR_PROGRAMS}, \
	{                                                                                      \
		"object", NULL, COLUMN_TEXT, FOR_PROGRAMS                                      \
	}

/* It comes last in a table, since programs may go by the columns' positions. */
#define DETAIL_COLUMN                                     \
	{                                                 \
		"detail", NULL, COLUMN_TEXT, FOR_PROGRAMS \
	}

/* Returns a new row with the self and total cost, each in percent, in seconds and in samples. */
json_t *cells_of_cost(const struct profile *p, const struct cost *cost);

/* Adds the cell `function` and, where they are known, `detail`, `object`, `file` and `line`. For
 * text output it also adds `place` ("db.c:120"), `site` ("db.c:120:lookup") and, if the line is
 * known, `source`. */
void cells_name(json_t *cells, const struct profile *p, const struct function *f, const char *file,
		uint32_t line);
/* Like cells_name(), for the line at which the function is defined, and without `source`. */
void cells_name_function(json_t *cells, const struct profile *p, const struct function *f);
void cells_name_frame(json_t *cells, const struct profile *p, uint32_t frame);

/* Changes `place` and `site` to say that the frame's line is approximate: "Cart.java:~12". */
void cells_mark_approximate(json_t *cells, const struct profile *p, uint32_t frame);

/* Adds the cell `target`, and `service` unless that is NULL or empty. */
void cells_name_service(json_t *cells, const char *target, const char *service);

void cells_printf(json_t *cells, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Gets the request's --limit, in percent. The default is `usual` for text and 0 for other formats.
 * An invalid limit fails the reply. */
int cells_limit(const struct query *q, double usual, double *ret);
/* If --limit has hidden any rows, writes a remark with their number and their share of self
 * time. */
void cells_remark_on_rest(const struct query *q, const struct profile *p, double limit,
			  const char *noun, const struct cost *rest, uint64_t n_rows);

/* Returns the functions that have any samples, the heaviest first by self or by total time. */
GPtrArray *cells_rank_functions(const struct profile *p, bool by_self);

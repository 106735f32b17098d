/* What the tables of the views have in common, so that a key means the same in all of them. */
#pragma once

#include "query/report/view.h"

/* Only for programs: what cells_of_cost() and cells_name() give beyond the usual text columns. */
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

/* A row with self_ and total_ percent, s and samples. */
json_t *cells_of_cost(const struct profile *p, const struct cost *cost);

/* Adds `function`, `object`, and whatever is known of `file` and `line`; for people, those as
 * `place` ("db.c:120"), with the function as `site` ("db.c:120:lookup"), and as `source`. */
void cells_name(json_t *cells, const struct profile *p, const struct function *f, const char *file,
		uint32_t line);
/* The same for where a function is defined, but without `source`. */
void cells_name_function(json_t *cells, const struct profile *p, const struct function *f);
void cells_name_frame(json_t *cells, const struct profile *p, uint32_t frame);

void cells_printf(json_t *cells, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The request's --limit in percent. Without one: `usual` for text, and for programs 0. */
int cells_limit(const struct query *q, double usual, double *ret);
/* Says that --limit has hidden rows, if it has, and how much self time they hold. */
void cells_remark_on_rest(const struct query *q, const struct profile *p, double limit,
			  const char *noun, const struct cost *rest, uint64_t n_rows);

/* The functions that have any time, heaviest first. */
GPtrArray *cells_rank_functions(const struct profile *p, bool by_self);

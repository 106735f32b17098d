/* A table's rows as bytes, which the interface file describes. A day's timeline as JSON objects
 * costs seconds to write and to read, and this form some milliseconds. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "base/cleanup.h"
#include "base/cursor.h"

#define PACKED_MAX_COLUMNS 32

/* `number` is a count, a time, hundredths of a percent, or nanoseconds for seconds. `text` is a
 * text cell or a bar's label, and otherwise NULL. */
struct packed_cell {
	int64_t number;
	const char *text;
};

/* Starts zeroed, and again for each batch. Texts must outlive the batch. */
struct packed_writer {
	struct packed_cell before[1 + PACKED_MAX_COLUMNS];
};

/* `style` is NULL for none. */
void packed_put_row(struct packed_writer *w, GByteArray *batch, const char *style,
		    const struct packed_cell cells[], size_t n_columns);

struct packed_reader;

/* `columns` are those of the interface file. The batch must outlive the reader. */
struct packed_reader *packed_reader_new(const json_t *columns, struct cursor batch);
void packed_reader_free(struct packed_reader *r);
DEFINE_AUTO_FREE(packed_reader)

/* The next row's cells as a Row has them, or NULL at the end or at damage. It is one object all
 * along, which the reader owns and changes. *ret_style is "" for none. */
json_t *packed_reader_next(struct packed_reader *r, const char **ret_style);
bool packed_reader_failed(const struct packed_reader *r);

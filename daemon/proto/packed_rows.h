/* A compact binary encoding of a table's rows. A day's timeline as JSON objects takes seconds to
 * write and to read, and in this form some milliseconds.
 *
 * Each row holds only the cells that differ from the row before, and numbers are stored as
 * differences. The row's style is treated as an extra cell in front of the others. Every batch
 * starts from an empty row, so it can be decoded on its own. io.profd.Profiler.varlink gives the
 * byte layout, under Query. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "base/cleanup.h"
#include "base/cursor.h"

#define PACKED_MAX_COLUMNS 32

/* Depending on the column's type, `number` is a count, a time, hundredths of a percent, or a
 * duration in nanoseconds. `text` is the content of a text cell, a bar's label, or the JSON of a
 * list that has entries. Otherwise it is NULL. */
struct packed_cell {
	int64_t number;
	const char *text;
};

/* A cell is empty if it has what its type has no use for. */
#define PACKED_NO_NUMBER ((struct packed_cell){.text = "-"})
#define PACKED_NO_TEXT ((struct packed_cell){.number = 1})

/* Remembers the previous row. Zero it at the start of each batch. The cells' texts are not copied,
 * so they must stay valid until the batch is complete. */
struct packed_writer {
	struct packed_cell before[1 + PACKED_MAX_COLUMNS];
};

/* Appends a row to the batch. `style` is NULL if the row has none. */
void packed_put_row(struct packed_writer *w, GByteArray *batch, const char *style,
		    const struct packed_cell cells[], size_t n_columns);

struct packed_reader;

/* `columns` is an array of the Varlink type Column. It and the batch must outlive the reader. */
struct packed_reader *packed_reader_new(const json_t *columns, struct cursor batch);
void packed_reader_free(struct packed_reader *r);
DEFINE_AUTO_FREE(packed_reader)

/* Returns the next row's cells, in the form of `cells` in the Varlink type Row, or NULL at the end
 * or if the batch is damaged. The reader owns the object and reuses it for every row. *ret_style is
 * "" if the row has no style. */
json_t *packed_reader_next(struct packed_reader *r, const char **ret_style);
bool packed_reader_failed(const struct packed_reader *r);

/* Writes the answer to a Query, in the terms that proto/io.profd.Profiler.varlink defines: lines,
 * tables, bytes, warnings and progress. Layout, colour and local time are left to the client.
 *
 * Write errors are never returned: once the client has gone, the process exits. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "proto/packed_rows.h"

enum style {
	STYLE_PLAIN,
	STYLE_HEADING,
	STYLE_DIM,
	STYLE_BRIGHT,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_MAGENTA,
	STYLE_RED,
	STYLE_BRIGHT_RED,
	STYLE_BLUE,
	STYLE_COMMAND,
};

/* The comments say what a cell of each type holds. */
enum column_type {
	COLUMN_TEXT,    /* A string. Cut to fit the terminal. */
	COLUMN_COUNT,   /* An integer. */
	COLUMN_PERCENT, /* A real from 0 to 100, or more. */
	COLUMN_SECONDS, /* A real. */
	COLUMN_TIME,    /* Nanoseconds since 1970. */
	COLUMN_BAR,     /* {percent, label?} */
	COLUMN_SOURCE,  /* {file, line}: the client shows that line's text if it can read it. */
	COLUMN_BYTES,   /* An integer, which text shows rounded. */
	COLUMN_LIST,    /* An array of objects, in which `time` is as above. Only for programs. */
};

enum column_use {
	FOR_ALL,
	FOR_PEOPLE,   /* Only in text. */
	FOR_PROGRAMS, /* Only in tsv and json. */
};

struct column {
	const char *key; /* The key in a row's cells, and the column's name in tsv and json. */
	const char *title;
	enum column_type type;
	enum column_use use;
};

struct reply;

struct reply *reply_new(int fd);
void reply_free(struct reply *r);
DEFINE_AUTO_FREE(reply)

/* Sends a line for people, which the client wraps to fit. Unless the format is text, the client
 * writes it to stderr. */
void reply_line(struct reply *r, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void reply_blank_line(struct reply *r);
/* These build a line from pieces with different styles. reply_line() adds the last piece and sends
 * the line. */
void reply_span(struct reply *r, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void reply_time_span(struct reply *r, enum style style, int64_t wall_ns);

/* Sends an indented command for the user to paste. The client never wraps it. */
void reply_command(struct reply *r, const char *command);

/* Starts a table. An answer in tsv or json has one table. */
void reply_table(struct reply *r, const struct column columns[], size_t n_columns);
/* Adds a row, and takes ownership of `cells`, a JSON object indexed by column key. A cell that is
 * left out is empty. */
void reply_row(struct reply *r, enum style style, json_t *cells);
/* Adds a row in a compact encoding, for very long tables. There is a cell for each column, and the
 * cells' texts must outlive the reply. */
void reply_packed_row(struct reply *r, enum style style, const struct packed_cell cells[]);
/* Declares that the client can decode packed rows. Otherwise they are sent as plain rows. */
void reply_allow_packed(struct reply *r);
/* Adds a remark between two rows. Only the text format shows it. */
void reply_remark(struct reply *r, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These send part of an export, which the client writes out unchanged. */
void reply_bytes(struct reply *r, const void *data, size_t size);
void reply_printf(struct reply *r, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sends a warning, unless the same text was sent before. A range may be read more than once, and
 * would otherwise repeat its warnings. */
void reply_warning(struct reply *r, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Reports progress. Updates are rate-limited, so this is cheap to call often, and short work sends
 * none. */
void reply_progress(struct reply *r, const char *what, uint64_t done, uint64_t total);

/* Output that is written while `on` is held back until the next message after that, and is dropped
 * if that message is an error. So a view that fails leaves no heading behind. */
void reply_hold(struct reply *r, bool on);

/* Each of these ends the answer, and takes ownership of `parameters`. */
void reply_finish(struct reply *r, json_t *parameters);
void reply_error(struct reply *r, const char *full_name, json_t *parameters);
/* Ends the answer with one of the errors of profd's interface. Returns -ECANCELED, which callers
 * pass on without reporting it again. */
int reply_fail(struct reply *r, const char *error, const char *format, ...) G_GNUC_PRINTF(3, 4);

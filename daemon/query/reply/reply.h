/* Writes the answer to a Query in the vocabulary that the interface file describes: lines, tables,
 * bytes, warnings and progress. Layout, colour and local time are left to the client.
 *
 * Nothing here returns an error: once the client has gone, the process exits. */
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

/* What a cell of each type holds is in the comment. */
enum column_type {
	COLUMN_TEXT,    /* A string. Cut to fit the terminal. */
	COLUMN_COUNT,   /* An integer. */
	COLUMN_PERCENT, /* A real from 0 to 100, or more. */
	COLUMN_SECONDS, /* A real. */
	COLUMN_TIME,    /* Nanoseconds since 1970. */
	COLUMN_BAR,     /* {percent, label?} */
	COLUMN_SOURCE,  /* {file, line}: the client shows that line's text if it can read it. */
};

enum column_use {
	FOR_ALL,
	FOR_PEOPLE,   /* Only in text. */
	FOR_PROGRAMS, /* Only in tsv and json. */
};

struct column {
	const char *key; /* In a row's cells, and the name in tsv and json. */
	const char *title;
	enum column_type type;
	enum column_use use;
};

struct reply;

struct reply *reply_new(int fd);
void reply_free(struct reply *r);
DEFINE_AUTO_FREE(reply)

/* A line for people, wrapped to fit. Unless the format is text, the client sends it to stderr. */
void reply_line(struct reply *r, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void reply_blank_line(struct reply *r);
/* The same piece by piece: reply_line() adds the last piece. */
void reply_span(struct reply *r, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void reply_time_span(struct reply *r, enum style style, int64_t wall_ns);

/* An indented command for the user to paste, which the client never wraps. */
void reply_command(struct reply *r, const char *command);

/* Starts a table. An answer in tsv or json has one table. */
void reply_table(struct reply *r, const struct column columns[], size_t n_columns);
/* Takes over `cells`, an object by column key. A cell that is left out is empty. */
void reply_row(struct reply *r, enum style style, json_t *cells);
/* The same for very long tables: a cell for each column, whose texts outlive the reply. */
void reply_packed_row(struct reply *r, enum style style, const struct packed_cell cells[]);
/* Until this is called, those are sent as plain rows. */
void reply_allow_packed(struct reply *r);
/* A remark between two rows, which only text shows. */
void reply_remark(struct reply *r, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Part of an export, which the client writes as it is. */
void reply_bytes(struct reply *r, const void *data, size_t size);
void reply_printf(struct reply *r, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One that has been given is not given again, since a range may be read more than once. */
void reply_warning(struct reply *r, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Cheap to call often: little is sent, and nothing for short work. */
void reply_progress(struct reply *r, const char *what, uint64_t done, uint64_t total);

/* What is written while `on` waits for the next message, and is dropped if that is an error. So a
 * view that fails leaves no heading behind. */
void reply_hold(struct reply *r, bool on);

/* Each ends the answer. `parameters` is taken over. */
void reply_finish(struct reply *r, json_t *parameters);
void reply_error(struct reply *r, const char *full_name, json_t *parameters);
/* Ends it with one of our interface's errors. Returns -ECANCELED, which callers only pass on. */
int reply_fail(struct reply *r, const char *error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Buffers text for a terminal, a pipe or a file, with the colours and the width that suit it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/cleanup.h"

/* Pass this in place of a descriptor to collect plain text of any width, which stays in `text`. */
#define OUTPUT_COLLECT (-1)

struct output {
	GString *text; /* Not written yet. */
	int fd;
	bool has_colour;
	unsigned width, height; /* 0 for no limit. */
};

/* A piece of a line. `style` is a name from the Varlink type Style; NULL or an unknown name means
 * plain text. */
struct span {
	const char *text, *style;
};

struct output *output_new(int fd);
void output_free(struct output *out);
DEFINE_AUTO_FREE(output)

/* Returns whether `fd` is a terminal that accepts escape codes. */
bool output_is_screen(int fd);

/* `text` must be printable. */
void output_styled(struct output *out, const char *style, const char *text);

/* Each of these adds a line, made printable and wrapped at spaces. Continuation lines start at
 * column `indent`, or without that argument at the line's own indentation. */
void output_wrapped(struct output *out, const struct span spans[], size_t n_spans, unsigned indent);
void output_spans(struct output *out, const struct span spans[], size_t n_spans);
void output_line(struct output *out, const char *style, const char *text);
void output_linef(struct output *out, const char *style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Writes the buffered text. Returns -EPIPE if the reader has gone. */
int output_flush(struct output *out, char **ret_error);

/* Text on its way to a terminal, a pipe or a file, with the colour and width that suit the place.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/cleanup.h"

/* In place of a descriptor: plain text of any width, which stays in `text`. */
#define OUTPUT_COLLECT (-1)

struct output {
	GString *text; /* Not written yet. */
	int fd;
	bool has_colour;
	unsigned width, height; /* 0 for no limit. */
};

/* A style is a name from the interface file's Style. NULL and unknown ones are plain. */
struct span {
	const char *text, *style;
};

struct output *output_new(int fd);
void output_free(struct output *out);
DEFINE_AUTO_FREE(output)

/* Whether that is a terminal that takes escape codes. */
bool output_is_screen(int fd);

/* `text` must be printable. */
void output_styled(struct output *out, const char *style, const char *text);

/* Each adds a line, made printable and wrapped at spaces. What is wrapped goes on at `indent`, or
 * where the line itself began. */
void output_wrapped(struct output *out, const struct span spans[], size_t n_spans, unsigned indent);
void output_spans(struct output *out, const struct span spans[], size_t n_spans);
void output_line(struct output *out, const char *style, const char *text);
void output_linef(struct output *out, const char *style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* -EPIPE if the reader has gone. */
int output_flush(struct output *out, char **ret_error);

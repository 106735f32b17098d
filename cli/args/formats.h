/* The output formats, and how --format and a file's name choose one. */
#pragma once

#include "cli/args/arguments.h"

struct format {
	const char *name;
	const char *extensions[4]; /* The first is used when profctl names the file. */
	bool is_binary;            /* Never written to a terminal. */
	const char *view;          /* The view that produces it, if not the command's own. */
};

/* Chooses the format from --format, else from the extension of --output, else the command's
 * default. */
int format_choose(const struct arguments *a, const struct format **ret, char **ret_error);
bool format_is(const struct format *format, const char *name);

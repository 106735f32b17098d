/* The output formats, and how --format and a file's name choose one. */
#pragma once

#include "cli/args/arguments.h"

struct format {
	const char *name;
	const char *extensions[4]; /* The first is for the names that we choose. */
	bool is_binary;            /* Never written to a terminal. */
	const char *view;          /* The view that gives it, if not the command's own. */
};

/* From --format, else from the extension of --output, else the command's default. */
int format_choose(const struct arguments *a, const struct format **ret, char **ret_error);
bool format_is(const struct format *format, const char *name);

/* The command line, checked against the tables of cli/args/commands.h. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "cli/args/commands.h"

struct given_option {
	const struct option *option;
	const char *value; /* "" for a flag. */
};

/* The strings are those of the words that were parsed. */
struct arguments {
	const struct command *command; /* NULL only with --help or --version. */
	const char *name;              /* Or NULL. */
	char *const *program;
	GArray *options; /* struct given_option */
};

/* `words` follow the program's name and end with NULL. Clear *ret even after a failure. */
int arguments_parse(char *const words[], struct arguments *ret, char **ret_error);
void arguments_clear(struct arguments *a);

/* The options of one command, or with NULL those of any. */
GPtrArray *arguments_list_options(const struct command *command);
/* One of those, or NULL. `word` is --name, --name=value, -n or -nvalue. */
const struct option *arguments_find_option(const struct command *command, const char *word);

/* An option's value, "" for a flag, or NULL if it was not given. */
const char *arguments_get(const struct arguments *a, const char *name);
/* All its values, in order. The caller g_strfreev()s them. */
char **arguments_get_all(const struct arguments *a, const char *name);

/* Read the value of the option `name`, or fail with a message that names it. */
int arguments_check_choice(const char *name, const char *value, const char *const choices[],
			   char **ret_error);
int arguments_duration(const char *name, const char *value, uint64_t *ret_ns, char **ret_error);
int arguments_pid(const char *value, int *ret, char **ret_error);
int arguments_command(const char *word, const struct command **ret, char **ret_error);

/* Parses profctl's command line, and checks it against the tables of cli/args/commands.h. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "cli/args/commands.h"

struct given_option {
	const struct option *option;
	const char *value; /* "" for a flag. */
};

/* A parsed command line. Its strings are borrowed from the words that were parsed. */
struct arguments {
	const struct command *command; /* NULL only with --help or --version. */
	const char *name;              /* The NAME operand, usually a target, or NULL. */
	/* The command line that `record` is to run, or NULL. */
	char *const *program;
	GArray *options; /* struct given_option */
};

/* `words` are the arguments after the program's name, and end with NULL. Call arguments_clear() on
 * *ret even after a failure. */
int arguments_parse(char *const words[], struct arguments *ret, char **ret_error);
void arguments_clear(struct arguments *a);

/* Lists the options of one command, or of all commands if `command` is NULL. */
GPtrArray *arguments_list_options(const struct command *command);
/* Finds an option in that list, or returns NULL. `word` is --name, --name=value, -n or -nvalue. */
const struct option *arguments_find_option(const struct command *command, const char *word);

/* Returns an option's value, "" for a flag, or NULL if it was not given. */
const char *arguments_get(const struct arguments *a, const char *name);
/* Returns all values of a repeated option, in order. The caller g_strfreev()s them. */
char **arguments_get_all(const struct arguments *a, const char *name);
/* Returns the first of the options in the NULL-terminated list that was given, or NULL. */
const char *arguments_first_given(const struct arguments *a, const char *const names[]);

/* These check or convert one word of the command line. They fail with a usage message that names
 * the option or the word. */
int arguments_check_choice(const char *name, const char *value, const char *const choices[],
			   char **ret_error);
int arguments_duration(const char *name, const char *value, uint64_t *ret_ns, char **ret_error);
int arguments_pid(const char *value, int *ret, char **ret_error);
int arguments_command(const char *word, const struct command **ret, char **ret_error);

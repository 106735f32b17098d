/* The tables of commands and their options. Parsing, --help and suggestions all come from them. */
#pragma once

#include <stdbool.h>

#define MAX_OPTION_GROUPS 10

struct arguments;

/* Returns the exit status, or fails as base/failure.h says. */
typedef int command_function(const struct arguments *a, char **ret_error);

/* Options may come before the command, so all options with the same name must agree on whether they
 * take a value. */
struct option {
	const char *name;
	const char *value; /* The value's name in --help, or NULL for a flag. */
	const char *help;
	char letter;
	const char *const *choices; /* The values that are allowed, or NULL for any. */
	/* Options that have the same word here are mutually exclusive. */
	const char *excludes;
	bool repeats, required;
	bool is_path;  /* The value is a path, so it need not be UTF-8. */
	bool for_view; /* The value is sent as typed, in the Query's `options`. */
};

struct option_group {
	const char *title;
	const struct option *options; /* Ends with one that has no name. */
};

enum operands {
	OPERANDS_NONE,
	OPERANDS_OPTIONAL_NAME,
	OPERANDS_NAME,
	OPERANDS_PROGRAM, /* A command line to run. */
};

struct command {
	const char *name;    /* One word, or two: "fleet push". */
	const char *section; /* Starts a new part of the list in --help. */
	const char *summary;
	const char *details;  /* More text for the command's help, or NULL. */
	const char *examples; /* One example per line. */
	command_function *run;
	enum operands operands;
	/* The view that the command asks Query for, or NULL if that is the command's own name. */
	const char *view;
	const char *const *formats; /* Names from cli/args/formats.c, the default first. */
	const char *not_for_fleet;  /* Why a reading command does not take --fleet. */
	const struct option_group *groups[MAX_OPTION_GROUPS];
};

/* Ends with an entry that has no name. */
extern const struct command commands[];
/* Every command takes these. */
extern const struct option_group common_options;
extern const struct option_group range_options, filter_options;

const struct command *command_find(const char *name);

/* The commands and their options. Parsing, --help and suggestions all come from these tables. */
#pragma once

#include <stdbool.h>

#define MAX_OPTION_GROUPS 10

struct arguments;

/* Returns the exit status, or fails as base/failure.h says. */
typedef int command_function(const struct arguments *a, char **ret_error);

/* Options may stand before the command, so all options of one name agree on having a value. */
struct option {
	const char *name;
	const char *value; /* What --help calls it. NULL for a flag. */
	const char *help;
	char letter;
	const char *const *choices; /* The values that are allowed, or NULL for any. */
	const char *excludes; /* Of the options that have the same word here, one may be given. */
	bool repeats, required;
	bool is_path;  /* So it need not be UTF-8. */
	bool for_view; /* Sent as it was typed, in the Query's `options`. */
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
	const char *details;  /* Or NULL. */
	const char *examples; /* A line each. */
	command_function *run;
	enum operands operands;
	const char *view;           /* What it asks Query for, if not its own name. */
	const char *const *formats; /* Names from cli/args/formats.c, the default first. */
	const char *not_for_fleet;  /* Why a reading command does not take --fleet. */
	const struct option_group *groups[MAX_OPTION_GROUPS];
};

/* Ends with one that has no name. */
extern const struct command commands[];
/* Every command takes these. */
extern const struct option_group common_options;
extern const struct option_group range_options, filter_options;

const struct command *command_find(const char *name);

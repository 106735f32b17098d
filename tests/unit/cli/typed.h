/* Command lines for tests, written as a shell would take them. */
#pragma once

#include "cli/args/arguments.h"

struct typed {
	char **words;
	struct arguments arguments;
	int result;
	char *error;
};

struct typed typed_parse(const char *line);
void typed_clear(struct typed *t);
#define auto_typed __attribute__((cleanup(typed_clear))) struct typed

void assert_contains(const char *text, const char *part);

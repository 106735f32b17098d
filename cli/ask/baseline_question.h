/* Turns the options for the baseline of `diff` on one host into a part of its Query. */
#pragma once

#include <jansson.h>

#include "cli/args/arguments.h"

/* Checks the options, and adds the baseline to the question if the command has one. */
int baseline_question_add(const struct arguments *a, int64_t now_ns, json_t *question,
			  char **ret_error);

/* Returns the path in --baseline, or NULL if that is absent or names no file. */
const char *baseline_question_path(const struct arguments *a);

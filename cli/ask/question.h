/* Turns a reading command's arguments into the parameters of a Query. */
#pragma once

#include <jansson.h>

#include "cli/args/formats.h"

/* Where no range is named, it asks for the n_newest slots, or with 0 for all. */
int question_build(const struct arguments *a, const struct format *format, int64_t now_ns,
		   unsigned n_newest, json_t **ret, char **ret_error);

/* The n_newest of most commands. */
unsigned question_default_slots(const struct arguments *a);

/* Sets since_ns and until_ns from those of the two options that were given. */
int question_set_times(json_t *range, const struct arguments *a, const char *since_name,
		       const char *until_name, int64_t now_ns, char **ret_error);

/* An option's values as a JSON array of strings, or NULL if it was not given. */
json_t *question_list(const struct arguments *a, const char *name);

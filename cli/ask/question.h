/* Turns a reading command's arguments into the parameters of a Query. */
#pragma once

#include <jansson.h>

#include "cli/args/formats.h"

/* If the arguments give no range, the query asks for the n_newest newest slots, or for all slots if
 * that is 0. */
int question_build(const struct arguments *a, const struct format *format, int64_t now_ns,
		   unsigned n_newest, json_t **ret, char **ret_error);

/* Returns the n_newest that most commands pass to question_build(). */
unsigned question_default_slots(const struct arguments *a);

/* Sets first_slot and last_slot in `range` from `text`, which is the value of the named option. */
int question_set_slots(json_t *range, const char *name, const char *text, char **ret_error);
/* Sets since_ns and until_ns in `range` from the two named options, each only if it was given. */
int question_set_times(json_t *range, const struct arguments *a, const char *since_name,
		       const char *until_name, int64_t now_ns, char **ret_error);

/* Returns an option's values as a JSON array of strings, or NULL if it was not given. */
json_t *question_list(const struct arguments *a, const char *name);

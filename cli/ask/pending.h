/* Slots that are asked for before they are written, as happens right after `enable`. */
#pragma once

#include <jansson.h>

#include "cli/args/arguments.h"

/* For a question that profd has failed with -ENODATA and `*error`. If it needs no more than the
 * target's first slot, waits for that, clears *error and returns 0: ask again. Otherwise it fails
 * too, and the message says when slots that are yet to come will be there. */
int pending_wait(const struct arguments *a, const json_t *question, char **error);

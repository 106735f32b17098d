/* Handles a query for slots that are not written yet, as happens right after `enable`. */
#pragma once

#include <jansson.h>

#include "cli/args/arguments.h"

/* Call this after profd has failed `question` with -ENODATA and the message *error. If the question
 * needs only the target's first slot, this waits for that slot, clears *error and returns 0, and
 * the caller should ask again. Otherwise it returns -ENODATA. If the slots are yet to come, *error
 * then says when they will be there. */
int pending_wait(const struct arguments *a, const json_t *question, char **error);

/* Finds what a NAME stands for when it is not a target's name. Reading commands need none of this
 * for services, since profd-query finds those itself. */
#pragma once

#include <jansson.h>

#include "cli/args/arguments.h"

/* In a reading command and in `status`, "web.service" stands for the target "web". Returns that
 * target if the daemon knows it and not NAME itself, or else NULL. The caller g_free()s it. */
char *alias_find_target(const struct arguments *a);

/* Returns the target that recorded the service NAME, or NULL if NAME is not a service. The caller
 * g_free()s it. */
char *alias_find_recorder(const struct arguments *a);

/* Returns the target whose slot numbers the last reply to a Query has. */
const char *alias_numbering_target(const json_t *answer);

/* Runs the command. If it needs a target and was given a service, this runs it on the target that
 * has the service where that is harmless, and otherwise fails with a message that names it. */
int alias_run(const struct arguments *a, char **ret_error);

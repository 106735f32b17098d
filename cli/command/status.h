/* The `status` command, and functions that describe a Target from profd's replies in words. */
#pragma once

#include <jansson.h>

#include "cli/args/commands.h"

command_function status_run;

/* The caller g_free()s the results of these functions. */
/* Returns the target's range of slots: "0-20", "7", or "" if it has no history. */
char *status_describe_slots(const json_t *target);
/* Describes the options that are not the usual ones, such as "by frame pointers, for 10m more".
 * Returns "" if there are none. */
char *status_describe_options(const json_t *target);

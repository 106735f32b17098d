/* `status`, and the words for a Target of the interface file. */
#pragma once

#include <jansson.h>

#include "cli/args/commands.h"

command_function status_run;

/* The caller g_free()s these. */
/* "0-20", "7", or "" with no history. */
char *status_describe_slots(const json_t *target);
/* What is not as usual, such as "by frame pointers, for 10m more"; maybe "". */
char *status_describe_options(const json_t *target);
/* In its two largest units, such as "5m 3s". */
char *status_describe_duration(double seconds);

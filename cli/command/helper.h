/* Commands that are programs of their own, so that profctl does not load their libraries. */
#pragma once

#include "cli/args/arguments.h"

/* Becomes `program`. It gets the command's second word and the name, where there are any, and each
 * option as --name=value or --name. It is called profctl, which its messages then begin with.
 * Returns only if that fails. */
int helper_exec(const char *program, const struct arguments *a, char **ret_error);

command_function helper_fleet, helper_serve;

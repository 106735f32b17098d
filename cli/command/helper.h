/* Runs the commands that are separate programs, so that profctl need not load their libraries. */
#pragma once

#include "cli/args/arguments.h"

/* Replaces this process with `program`, and returns only on failure. The program gets the command's
 * second word and the NAME, if there are any, and then each option as --name=value or --name. Its
 * argv[0] is "profctl", so that its messages begin with that name. */
int helper_exec(const char *program, const struct arguments *a, char **ret_error);

command_function helper_fleet, helper_serve;

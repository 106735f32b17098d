/* Prints the output of --help, --version and the `help` command. */
#pragma once

#include "cli/args/arguments.h"

bool help_is_wanted(const struct arguments *a);
command_function help_run;

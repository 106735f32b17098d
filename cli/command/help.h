/* --help, --version and `help`. */
#pragma once

#include "cli/args/arguments.h"

bool help_is_wanted(const struct arguments *a);
command_function help_run;

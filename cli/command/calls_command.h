/* The `calls` command. It has profd count function calls for a while and shows the result, or shows
 * counts that were stored earlier. */
#pragma once

#include "cli/args/commands.h"

command_function calls_run;

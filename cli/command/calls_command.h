/* `calls`: has profd count for a while and shows the result, or shows what was counted earlier. */
#pragma once

#include "cli/args/commands.h"

command_function calls_run;

/* `pin` and `unpin`. */
#pragma once

#include "cli/args/arguments.h"

command_function pin_run;
command_function pin_undo;

/* `pin` and `unpin`. */
#pragma once

#include "cli/arguments.h"

command_function pin_run;
command_function pin_undo;

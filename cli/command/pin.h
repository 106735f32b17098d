/* The `pin` and `unpin` commands, which exempt slots from retention and undo that. */
#pragma once

#include "cli/args/arguments.h"

command_function pin_run;
command_function pin_undo;

/* The `doctor` command. It shows what `profd --probe` finds, and whether the service answers. */
#pragma once

#include "cli/args/commands.h"

command_function doctor_run;

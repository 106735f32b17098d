/* `doctor`: shows what `profd --probe` finds, and whether the service answers. */
#pragma once

#include "cli/commands.h"

command_function doctor_run;

/* `record`: profiles one command under a private daemon, and dumps what that wrote. */
#pragma once

#include "cli/args/commands.h"

command_function record_run;

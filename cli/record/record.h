/* The `record` command. It profiles one command under a private daemon, and dumps the recording. */
#pragma once

#include "cli/args/commands.h"

command_function record_run;

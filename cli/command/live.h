/* The commands that query repeatedly: `timeline --follow` and `top`. Both wait for a target's first
 * slot, and survive a restart of the daemon. */
#pragma once

#include "cli/args/commands.h"

command_function live_timeline;
command_function live_top;

/* Signal handling for the commands that have something to undo before they exit. */
#pragma once

#include <stdbool.h>

/* Makes a write to a closed pipe fail with EPIPE. Programs that we start are not affected. */
void signals_survive_closed_pipes(void);

/* After this call, SIGINT, SIGTERM and SIGHUP only make signals_interrupted() true. Code that waits
 * checks that and returns -EINTR. */
void signals_catch_interruptions(void);
bool signals_interrupted(void);
/* Raises the caught signal again with its default action, so that a calling shell stops too. Does
 * nothing if no signal was caught. */
void signals_die_as_interrupted(void);

/* Makes a resize of the terminal interrupt poll(). */
void signals_wake_on_resize(void);

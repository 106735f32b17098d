/* Signals, for the commands that have something to undo before they end. */
#pragma once

#include <stdbool.h>

/* Makes a write to a closed pipe fail with EPIPE. Programs that we start are not affected. */
void signals_survive_closed_pipes(void);

/* From now on SIGINT, SIGTERM and SIGHUP only make signals_interrupted() true. Whatever waits
 * checks it and returns -EINTR. */
void signals_catch_interruptions(void);
bool signals_interrupted(void);
/* Dies of the signal that was caught, if any, so that a calling shell stops too. */
void signals_die_as_interrupted(void);

/* Makes a change of the terminal's size cut a poll() short. */
void signals_wake_on_resize(void);

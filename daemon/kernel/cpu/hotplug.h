/* Detects when the perf events have to be reopened. A CPU's events stop for good when it goes
 * offline, however briefly, and a suspend takes all CPUs but one offline without any
 * notification. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Opens a socket that becomes readable when a device comes or goes. Returns the descriptor. */
int hotplug_open(void);
/* Empties the socket. Returns true if a CPU came online, or if messages were lost and so one may
 * have. */
bool hotplug_read(int fd);

/* Returns whether the host has been suspended since the last call. *suspended_ns keeps the total
 * time spent in suspend from one call to the next. */
bool hotplug_was_suspended(uint64_t *suspended_ns);

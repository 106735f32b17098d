/* Tells when perf's events have to be opened anew. Those of a CPU die when it goes offline, however
 * briefly, and a suspend takes all CPUs but one offline without a word. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A socket that becomes readable when a device comes or goes. Returns the descriptor. */
int hotplug_open(void);
/* Empties the socket, and returns whether a CPU was, or may have been, among the devices. */
bool hotplug_read(int fd);

/* Returns whether the host has been suspended since *suspended_ns was last updated by this. */
bool hotplug_was_suspended(uint64_t *suspended_ns);

/* Tracks which CPUs are online, and opens perf events on them. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>

/* Parses the kernel's list, such as "0-3,8". Returns an array of int. */
GArray *cpus_parse(const char *list);

struct cpus {
	int fd;
	char *list;
	GArray *online; /* int */
};

#define CPUS_INIT ((struct cpus){.fd = -1})

/* Reads the list of online CPUs again. Returns 1 if it has changed or this is the first call. */
int cpus_refresh(struct cpus *c);
void cpus_clear(struct cpus *c);

/* Opens a perf event for all tasks on one CPU. Returns the descriptor. */
int cpus_open_event(struct perf_event_attr *attr, int cpu);

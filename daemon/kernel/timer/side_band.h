/* Reads perf's side band: its records of every executable mapping, fork, exec and exit on the host.
 * Each CPU has its own buffer, and the records are merged into the order in which they happened.
 * Applying them up to a sample's time gives the address space as it was at that sample. /proc
 * cannot give that, since the process may have changed or exited by the time it is read. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/cleanup.h"
#include "kernel/cpu/cpus.h"

enum side_event_type {
	SIDE_MAP,
	SIDE_FORK, /* A new process. New threads are not reported. */
	SIDE_EXEC,
	SIDE_EXIT, /* A process's main thread has exited; its other threads may live on. */
	SIDE_LOST,
};

struct side_event {
	enum side_event_type type;
	uint64_t time_ns;
	pid_t pid, parent_pid;
	uint64_t start, end, offset, inode;
	const char *path; /* Valid during the callback. */
	uint64_t n_lost;
};

typedef void side_band_fn(void *context, const struct side_event *event);

struct side_band;

/* Returns the largest size that each CPU's buffer may have. */
size_t side_band_buffer_bytes(unsigned n_cpus, uint64_t memory_limit_bytes);
int side_band_open(const struct cpus *cpus, uint64_t memory_limit_bytes, side_band_fn *callback,
		   void *context, struct side_band **ret);
void side_band_free(struct side_band *s);
DEFINE_AUTO_FREE(side_band)

/* Returns a descriptor that is readable when a buffer is filling up. */
int side_band_fd(const struct side_band *s);

/* Passes the events before time_ns to the callback, in order. time_ns must not be in the future. */
void side_band_advance(struct side_band *s, uint64_t time_ns);

/* Measures the daemon's own overhead: its CPU time and its resident memory. */
#pragma once

#include <stdint.h>

struct usage {
	uint64_t cpu_ns; /* Since the start, including helpers that have exited. */
	uint64_t rss_bytes;
};

/* `statm_fd` is an open descriptor of /proc/self/statm. */
struct usage usage_read(int statm_fd);

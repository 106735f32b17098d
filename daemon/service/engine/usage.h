/* What the daemon itself costs. */
#pragma once

#include <stdint.h>

struct usage {
	uint64_t cpu_ns; /* So far, with the helpers that have ended. */
	uint64_t rss_bytes;
};

/* `statm_fd` is /proc/self/statm. */
struct usage usage_read(int statm_fd);

/* Follows the files in which one process lists its JIT code. They stay open, since in a container
 * they vanish with the process. Every call blocks; one thread at a time may call. */
#pragma once

#include "runtime/perf_map/jit_news.h"

struct jit_source;

struct jit_source *jit_source_new(void);
void jit_source_free(struct jit_source *s);

/* Whether a mapped file is a jitdump, which a runtime maps just to make it known. */
bool jit_source_is_dump(const char *path);
/* Takes over the descriptor. The writer's monotonic clock is `offset_ns` ahead of the host's. */
void jit_source_set_dump(struct jit_source *s, int fd, int64_t offset_ns);

/* Looks for /tmp/perf-PID.map as the process sees it. A file of another user, or one that is older
 * than the process, was not written by it and is left alone. */
void jit_source_find_perf_map(struct jit_source *s, int proc_fd, int root_fd,
			      int64_t start_wall_ns);

/* Closes the perf map, until it is found again, if its descriptor has such a high number. */
void jit_source_spare_descriptor(struct jit_source *s, int first_scarce_fd);
/* Whether there is either file. */
bool jit_source_found(const struct jit_source *s);

/* Fills in what is new in the perf map, or without one in the jitdump, and searches that file for
 * the wanted addresses. */
void jit_source_read(struct jit_source *s, struct jit_news *news);

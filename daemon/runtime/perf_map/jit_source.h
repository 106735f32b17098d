/* Reads the files in which one process lists its JIT code, as they grow. The files are kept open,
 * since in a container they vanish with the process. Every function blocks, and only one thread at
 * a time may use a source. */
#pragma once

#include "runtime/perf_map/jit_news.h"

struct jit_source;

struct jit_source *jit_source_new(void);
void jit_source_free(struct jit_source *s);

/* Returns whether a mapped file is a jitdump. A runtime maps that file only so that profilers
 * notice it. */
bool jit_source_is_dump(const char *path);
/* Sets the jitdump, and takes ownership of `fd`. The writer's monotonic clock is `offset_ns` ahead
 * of the host's. */
void jit_source_set_dump(struct jit_source *s, int fd, int64_t offset_ns);

/* Looks for /tmp/perf-PID.map as the process sees it. The file is ignored if it belongs to neither
 * the process's user nor root, or was last written before the process started. */
void jit_source_find_perf_map(struct jit_source *s, int proc_fd, int root_fd,
			      int64_t start_wall_ns);

/* Closes the perf map if its descriptor is first_scarce_fd or higher. The next
 * jit_source_find_perf_map() opens it again. */
void jit_source_spare_descriptor(struct jit_source *s, int first_scarce_fd);
/* Returns whether a perf map or a jitdump has been found. */
bool jit_source_found(const struct jit_source *s);

/* Reads the new entries of the perf map, or of the jitdump if there is no perf map, and searches
 * the same file for news->wanted. */
void jit_source_read(struct jit_source *s, struct jit_news *news);

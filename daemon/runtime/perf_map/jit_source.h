/* Reads the files in which one process lists its JIT code, as they grow. The files are kept open,
 * since in a container they vanish with the process. Every function blocks, and only one thread at
 * a time may use a source. */
#pragma once

#include "runtime/perf_map/jit_parse.h"
#include "track/files/proc.h"

struct jit_source;

struct jit_source *jit_source_new(void);
void jit_source_free(struct jit_source *s);

/* Returns whether a mapped file is a jitdump. A runtime maps that file only so that profilers
 * notice it. */
bool jit_source_is_dump(const char *path);
/* Returns the pid in a jitdump's name, or 0. */
pid_t jit_source_dump_writer(const char *path);
/* Sets the jitdump, and takes ownership of `fd`. The writer's monotonic clock is `offset_ns` ahead
 * of the host's. */
void jit_source_set_dump(struct jit_source *s, int fd, int64_t offset_ns);

/* Looks for /tmp/perf-PID.map as the process sees it. The file is ignored if it belongs to neither
 * the process's user nor root, or was last written before the process started. */
void jit_source_find_perf_map(struct jit_source *s, int proc_fd, int root_fd,
			      int64_t start_wall_ns);
/* The same, for a process whose identity is known. */
void jit_source_open_perf_map(struct jit_source *s, const struct proc_identity *writer, int root_fd,
			      int64_t start_wall_ns);

/* Closes the perf map if its descriptor is first_scarce_fd or higher, and returns whether it did.
 * The next jit_source_find_perf_map() opens it again. */
bool jit_source_spare_descriptor(struct jit_source *s, int first_scarce_fd);
/* Returns whether a perf map or a jitdump has been found. */
bool jit_source_found(const struct jit_source *s);

/* Reads the new entries of the perf map, or of the jitdump if there is no perf map, and searches
 * the same file for news->wanted. */
void jit_source_read(struct jit_source *s, struct jit_news *news);
/* Calls `take` for every entry that has been read so far. Returns false if it did not get through
 * them all. */
bool jit_source_read_again(const struct jit_source *s, jit_parse_fn *take, void *context);
/* Returns when the file was last written, or INT64_MAX if that is not known. */
int64_t jit_source_written_wall_ns(const struct jit_source *s);

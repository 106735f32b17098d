/* Resolves a path one component at a time, for callers that must judge each folder and symlink on
 * the way. The path is resolved as a process with the given root would: neither ".." nor a symlink
 * leads outside. Each step starts from a descriptor that was just judged, so swapping a component
 * during the walk cannot lead it past the judge. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* `fd` is an O_PATH descriptor of the root, a folder, a symlink, or if `is_end` of what the path
 * names. A negative result ends the walk. */
typedef int path_step_fn(void *context, int fd, const struct stat *st, bool is_end);

/* Returns an O_PATH descriptor, or a negative errno, which may be that of on_step. */
int path_walk(int root_fd, const char *path, path_step_fn *on_step, void *context);

/* Reads the offsets of time namespaces. `proc_fd` is a process's folder in /proc. */
#pragma once

#include "base/clock.h"

/* Of the namespace in which the process's children start. -ENOENT on a kernel without time
 * namespaces. */
int time_namespace_of_children(int proc_fd, struct clock_offsets *ret);
/* Of the process's own namespace. -EXDEV if it has made a new one for its children, since /proc
 * then shows only the offsets of that one. */
int time_namespace_of_process(int proc_fd, struct clock_offsets *ret);
/* From the text of a timens_offsets file. */
int time_namespace_parse(const char *text, struct clock_offsets *ret);

/* Puts this process's clock_ns() on the host's clocks; see clock_set_offsets(). */
int time_namespace_use_host_clocks(char **ret_error);

/* Reads the clock offsets of time namespaces. `proc_fd` is a process's folder in /proc. */
#pragma once

#include "base/clock.h"

/* Reads the offsets of the namespace in which the process's children start. Returns -ENOENT on a
 * kernel without time namespaces. */
int time_namespace_of_children(int proc_fd, struct clock_offsets *ret);
/* Reads the offsets of the process's own namespace. Returns -EXDEV if the process has made a new
 * namespace for its children, since /proc then shows only the new one's offsets. */
int time_namespace_of_process(int proc_fd, struct clock_offsets *ret);
/* Parses the text of a timens_offsets file. */
int time_namespace_parse(const char *text, struct clock_offsets *ret);

/* Makes clock_ns() read the host's clocks in this process; see clock_set_offsets(). */
int time_namespace_use_host_clocks(char **ret_error);

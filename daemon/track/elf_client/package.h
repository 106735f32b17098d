/* Which package a file came with, so that a report can say what to install. */
#pragma once

#include <stdbool.h>

/* Asks the system under a root, which may be a container's. Returns the package as struct
 * symbols_info has it, or NULL. The caller g_free()s it. */
char *package_of_file(int root_fd, const char *path, bool has_debuglink);

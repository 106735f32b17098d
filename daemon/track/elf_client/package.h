/* Finds out which package a file came from, so that a report can say which debug package to
 * install. */
#pragma once

#include <stdbool.h>

/* Looks the file up in the package database under root_fd, which may be a container's root. Returns
 * the package in the form of symbols_info.package, or NULL. The caller g_free()s it. */
char *package_of_file(int root_fd, const char *path, bool has_debuglink);

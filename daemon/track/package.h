/* Which Debian package a file came with, so that a report can say what to install. */
#pragma once

/* Searches dpkg's file lists under a root. NULL if none has the path; the caller g_free()s it. */
char *package_of_file(int root_fd, const char *path);

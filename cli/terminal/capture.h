/* Runs a program to its end and collects what it prints. */
#pragma once

#include <glib.h>

/* `input` may be NULL. stderr stays ours. Returns the program's wait status. */
int capture_run(const char *const argv[], const GString *input, GString *output, char **ret_error);

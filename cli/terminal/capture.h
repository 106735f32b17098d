/* Runs a program to its end and collects what it prints. */
#pragma once

#include <glib.h>

/* `input` may be NULL. The program shares our stderr. Returns its wait status, or a negative
 * errno. */
int capture_run(const char *const argv[], const GString *input, GString *output, char **ret_error);

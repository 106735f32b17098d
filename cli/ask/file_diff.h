/* Starts a `diff` whose baseline is a saved file.
 *
 * profd never sees the file, nor its path. profctl opens it with the user's own rights, asks profd
 * to save the range, and runs a profd-query of its own on the two. Passing the descriptor to profd
 * would let a user's file system stall the daemon or one of its few queries. */
#pragma once

#include "cli/ask/client.h"

/* Like client_query(). Warnings about the range go to stderr. */
int file_diff_start(const char *socket, char *const dirs[], const char *baseline_path,
		    json_t *question, struct client **ret, char **ret_error);

/* Runs a private profd in a temporary folder, for `record`. It ends when profctl does, even if
 * profctl is killed. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/cleanup.h"

struct private_daemon {
	char *folder, *root, *socket;
	pid_t pid; /* 0 once it has ended. */
	bool keep_history;
};

/* Starts the daemon, and returns once it answers on its socket. */
int private_daemon_start(struct private_daemon **ret, char **ret_error);
void private_daemon_stop(struct private_daemon *d);
/* Stops the daemon, and removes the folder unless keep_history is set. */
void private_daemon_free(struct private_daemon *d);
DEFINE_AUTO_FREE(private_daemon)

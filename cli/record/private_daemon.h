/* A profd of our own, in a temporary folder, for `record`. It ends when we do, however that is. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/cleanup.h"

struct private_daemon {
	char *folder, *root, *socket;
	pid_t pid; /* 0 once it has ended. */
	bool keep_history;
};

/* Returns once it answers. */
int private_daemon_start(struct private_daemon **ret, char **ret_error);
void private_daemon_stop(struct private_daemon *d);
/* Stops it, and removes the folder unless keep_history is set. */
void private_daemon_free(struct private_daemon *d);
DEFINE_AUTO_FREE(private_daemon)

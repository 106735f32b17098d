/* The command that `record` runs. It is forked first and held before its exec, so that its process
 * can be made a target before its first instruction. */
#pragma once

#include <sys/types.h>

#include "base/cleanup.h"

/* Its name until the exec. */
#define CHILD_LAUNCHER_NAME "(profctl)"

struct child {
	pid_t pid; /* 0 once it is reaped. */
	int gate_fd;
};

int child_fork(char *const argv[], struct child **ret, char **ret_error);
/* Lets it run, passes signals on to it, and returns its exit status as a shell would give it; or
 * the negative errno of its exec. */
int child_run(struct child *c);
/* One that was never let run ends here. */
void child_free(struct child *c);
DEFINE_AUTO_FREE(child)

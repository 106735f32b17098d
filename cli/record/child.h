/* The command that `record` runs. It is forked first and held before its exec, so that its process
 * can be made a target before the command's first instruction.
 *
 * The child waits on a socket pair, the "gate". One byte from us lets it exec. If the exec succeeds
 * the gate closes, and if it fails the child sends back the errno. If we close the gate without
 * sending the byte, the child exits. */
#pragma once

#include <sys/types.h>

#include "base/cleanup.h"

/* The child's process name until the exec. The daemon leaves out a thread while it has this
 * name. */
#define CHILD_LAUNCHER_NAME "(profctl)"

struct child {
	pid_t pid; /* 0 once it is reaped. */
	int gate_fd;
};

int child_fork(char *const argv[], struct child **ret, char **ret_error);
/* Lets the child exec, forwards signals to it, and waits for it to end. Returns its exit status as
 * a shell would report it, or the negative errno if the exec failed. */
int child_run(struct child *c);
/* A child that was never allowed to run exits here, and is reaped. */
void child_free(struct child *c);
DEFINE_AUTO_FREE(child)

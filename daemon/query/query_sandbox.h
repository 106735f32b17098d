/* Shuts profd-query in before it reads a request or a file, since either may be hostile. */
#pragma once

#define CONFINE_MEMORY_BYTES (2ULL << 30)

/* From here on the process can read only beneath those descriptors, write no file, and neither
 * reach the network, start a program nor touch another process. Where the kernel lacks Landlock,
 * what it can read is limited only by the permissions of its user. */
int confine(int first_fd, int n_fds);

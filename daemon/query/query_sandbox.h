/* The sandbox of profd-query and profd-match, made of resource limits, Landlock and seccomp. They
 * enter it before they read a request or a file, since either may be hostile. */
#pragma once

#define CONFINE_MEMORY_BYTES (2ULL << 30)

/* Enters the sandbox. Afterwards the process can open files only beneath the `n_fds` descriptors
 * from `first_fd` on, and only for reading. It cannot reach the network, start a program or touch
 * another process. If the kernel lacks Landlock, only its user's permissions limit what it can
 * read. */
int confine(int first_fd, int n_fds);

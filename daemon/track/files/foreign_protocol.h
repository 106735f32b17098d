/* How the daemon and profd-files talk, over a SOCK_SEQPACKET socket that is the helper's input. A
 * request comes with one descriptor, and is followed by a path. A reply may come with one, and may
 * be followed by data. The helper ends when the socket is closed. */
#pragma once

#include <sys/uio.h>

#include "track/files/foreign.h"

#define FOREIGN_PROGRAM "profd-files"
#define FOREIGN_MAX_DATA_BYTES (128 << 10)

enum foreign_fd {
	FOREIGN_FD_SOCKET,
	FOREIGN_FD_INODE_PROGRAM = 3,
	FOREIGN_N_FDS
};

enum foreign_operation {
	FOREIGN_OPEN,        /* Gives a descriptor, and the info. */
	FOREIGN_EXAMINE,     /* Gives the info. */
	FOREIGN_READ,        /* Gives up to `size` bytes of data from `offset`. */
	FOREIGN_READ_MEMORY, /* The same from the thread `tid`, with no descriptor. */
	FOREIGN_COPY, /* Gives a file in memory with the whole content, of up to `size` bytes. */
	FOREIGN_LIST, /* Gives one with up to `size` names, each followed by a slash. */
	FOREIGN_REAL_PATH, /* Gives the path as data. */
};

struct foreign_request {
	enum foreign_operation operation;
	unsigned flags; /* enum foreign_flag */
	uint64_t offset, size;
	pid_t pid, tid;
	bool has_inode_program;
};

struct foreign_reply {
	int result;
	struct foreign_info info;
};

/* For openat2(). */
uint64_t foreign_open_flags(unsigned flags);
uint64_t foreign_resolve_flags(unsigned flags);

/* A message has two parts. `fd` may be -1. */
int foreign_send(int socket_fd, struct iovec parts[static 2], int fd);
/* Returns the size of the second part. *ret_fd is -1 if no descriptor came. */
ssize_t foreign_receive(int socket_fd, struct iovec parts[static 2], int *ret_fd);

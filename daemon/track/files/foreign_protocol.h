/* The protocol between the daemon and profd-files. It runs over a SOCK_SEQPACKET socket, which is
 * the helper's stdin. A request is a struct foreign_request followed by a path, and carries one
 * descriptor. A reply is a struct foreign_reply, which may be followed by data and may carry a
 * descriptor. The helper exits when the socket is closed. */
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
	FOREIGN_OPEN,        /* Returns a descriptor and the file's info. */
	FOREIGN_EXAMINE,     /* Returns the file's info. */
	FOREIGN_READ,        /* Returns up to `size` bytes from `offset` as data. */
	FOREIGN_READ_MEMORY, /* The same for the memory of thread `tid`. It takes no descriptor. */
	FOREIGN_COPY, /* Returns a memfd with the file's whole content, of up to `size` bytes. */
	FOREIGN_LIST, /* Returns a memfd with up to `size` names, each followed by a slash. */
	FOREIGN_REAL_PATH, /* Returns the resolved path as data. */
};

struct foreign_request {
	enum foreign_operation operation;
	unsigned flags; /* enum foreign_flag */
	uint64_t offset, size;
	pid_t pid, tid;
	bool has_inode_program;
	uid_t uid; /* These two are for FOREIGN_AS_USER. */
	gid_t gid;
};

struct foreign_reply {
	int result;
	struct foreign_info info;
};

/* These convert a set of enum foreign_flag to the `flags` and `resolve` fields of openat2(). */
uint64_t foreign_open_flags(unsigned flags);
uint64_t foreign_resolve_flags(unsigned flags);

/* Sends one message that consists of two parts, and passes `fd` along unless it is -1. */
int foreign_send(int socket_fd, struct iovec parts[static 2], int fd);
/* Receives one message, and returns the size of its second part. *ret_fd is -1 if no descriptor
 * came. */
ssize_t foreign_receive(int socket_fd, struct iovec parts[static 2], int *ret_fd);

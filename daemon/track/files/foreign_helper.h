/* Keeps a small pool of profd-files processes, and has one of them perform an operation. */
#pragma once

#include "track/files/foreign_protocol.h"

struct foreign_call {
	struct foreign_request request;
	int fd;
	const char *path; /* NULL if the operation takes no path. */
	void *data;       /* A buffer of max_size bytes for the reply's data. */
	size_t max_size;

	/* The remaining fields are the results. */
	struct foreign_info info;
	size_t size;
	int reply_fd; /* The descriptor in the reply, or -1. After a success the caller owns it. */
};

int foreign_helper_call(struct foreign_call *call);

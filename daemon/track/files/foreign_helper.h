/* Keeps a few profd-files running, and has one of them do an operation. */
#pragma once

#include "track/files/foreign_protocol.h"

struct foreign_call {
	struct foreign_request request;
	int fd;
	const char *path; /* Or NULL. */
	void *data;       /* Room for the reply's. */
	size_t max_size;

	struct foreign_info info;
	size_t size;
	int reply_fd; /* The caller's, after a success; or -1. */
};

int foreign_helper_call(struct foreign_call *call);

/* What profd-files asks of the program in real_inode.h, and its answer. */
#pragma once

#include <linux/types.h>

struct real_inode_request {
	__u64 address; /* In a mapping of the caller. */
	__u64 number;  /* 0 if it could not be found. */
	__u32 major, minor;
};

/* The request that profd-files makes of the program in bpf/task/mapped_inode.h, and its answer. */
#pragma once

#include <linux/types.h>

struct real_inode_request {
	__u64 address; /* An address in one of the caller's mappings. */
	__u64 number;  /* The inode number, or 0 if it could not be found. */
	__u32 major, minor;
};

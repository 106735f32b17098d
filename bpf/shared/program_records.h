/* What BPF says of the program that a process runs. See bpf/select/programs.h. */
#pragma once

#include "bpf/shared/target_set.h"

#define PROGRAM_NAME_SIZE 16
#define PROGRAM_MAX_ANCESTORS 4

/* It is all zeros from the first ancestor that is neither in the same cgroup nor a member. */
struct program_ancestor {
	char name[PROGRAM_NAME_SIZE]; /* The start of its executable's name. */
	__u64 start_ns;
	__u64 is_in_same_cgroup;
	struct target_set members; /* The pid, comm and exe targets that it belongs to. */
};

struct program_record {
	__u32 type;
	__u32 pid;
	__u64 time_ns; /* Of the exec, if that is what is reported, and else of the process's start.
			*/
	__u64 process_start_ns;
	__u64 cgroup_id;
	struct target_set targets;
	struct target_set members; /* Those of them that are pid, comm or exe targets. */
	char name[PROGRAM_NAME_SIZE];
	__u64 inode, size, mtime_ns;
	struct program_ancestor ancestors[PROGRAM_MAX_ANCESTORS]; /* The parent first. */
};

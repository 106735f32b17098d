/* What the replayer hands to its BPF program. */
#pragma once

#include "bpf/shared/records.h"

#define REPLAY_BATCH 128
/* Only a record with a copy of a stack is longer. */
#define REPLAY_MAX_SIZE 2048

struct replay_entry {
	__u64 size;
	union {
		struct sample_record record;
		char bytes[REPLAY_MAX_SIZE];
	};
};

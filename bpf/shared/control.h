/* What the daemon tells BPF, through memory that both map and through maps. */
#pragma once

#include "bpf/shared/runtime_records.h"
#include "bpf/shared/target_set.h"

/* Of the kernel's stack maps there are two, so that one can be emptied while the other fills. */
#define KERNEL_STACK_MAP_ENTRIES 1024
#define MAX_ARENAS 16
#define MAX_MAPPINGS 32768
#define MAX_MAPPINGS_PER_LIST 4095
#define KERNEL_NAME_SIZE 640
#define N_WAITER_MARKS 8192
#define MAX_CPUS 8192

#define SEEN_IDS 32768
#define KNOWN_RULES 4096

/* CPUs share these without a lock: `check` is the key xor the rule, so one that is half written
 * matches no key. */
struct known_rule {
	__u64 check, rule;
};

struct control {
	struct target_set recording;  /* Neither paused nor disabled. */
	struct target_set everything; /* Those that select all processes. */
	struct target_set by_member;  /* Those that select by pid, comm or exe. */
	struct target_set by_exe;
	struct target_set by_cgroup;
	struct target_set frame_pointers;
	struct target_set slower; /* Those whose frequency is below fastest_hz. */
	struct target_set wall;   /* Those that record waiting too. */
	__u64 wait_period_ns;     /* The shortest period of those. */
	__u64 wakers_from_ns;     /* No wake-up before this time need have been seen. */
	__u32 wait_epoch;         /* What was noted of a thread in another epoch is void. */
	__u32 wait_round;         /* Changing it has the scan send every stack again. Never 0. */
	__u64 stack_epoch;        /* Part of every stack id: changing it empties our stack map. */
	__u64 runtime_epoch;      /* Likewise, for the stacks and the code of runtimes. */
	__u64 ring_wake_bytes;    /* A ring that holds this much wakes the daemon. */
	__u32 kernel_stack_map;   /* 0 or 1. */
	__u32 fastest_hz;         /* The highest frequency of any target. */
	__u32 ticks_kept;         /* The share of the timer's ticks that gives that frequency. */
	__u32 n_described[N_WALKER_STYLES]; /* How many processes each style of walker has. */
	__u32 n_joined, n_members_refused;  /* Counted by BPF. */
	__u32 frequency_hz[MAX_TARGETS];
	__u64 n_lost[MAX_TARGETS]; /* Counted by BPF. */
	/* By the low bits of a thread's id: 0 unless it may have a note of its waits. BPF sets both
	 * bytes, and before each scan the daemon clears one, so those of ended threads fade. */
	union {
		__u16 both;
		__u8 one[2];
	} waiter_marks[N_WAITER_MARKS];

	/* Only BPF uses the rest. It is here since the runtimes' programs share it too. */
	__u64 seen_ids[SEEN_IDS]; /* Of the stacks and the code that the daemon has been sent. */
	struct known_rule known_rules[KNOWN_RULES]; /* The quick rules that were used last. */
};

/* BPF sets CPU_VISITED, and the daemon all others. */
enum cpu_mark {
	CPU_ORDINARY,
	CPU_LEFT_ALONE, /* This one and those below are isolated. */
	CPU_SAMPLED,    /* A target was there at the last scan, or since the one before. */
	CPU_VISITED,    /* A target has been there since the last scan. */
};

enum selector_type {
	MATCH_CGROUP_ID,
	MATCH_CGROUP_PATH, /* hash_text() of the path. */
	MATCH_PID,
	MATCH_COMM, /* hash_text() of the name. */
	MATCH_EXE,  /* hash_text() over the path's components, the last one first. */
};

/* The key to a struct target_set. */
struct selector_key {
	__u64 type;
	__u64 value;
};

/* A process that belongs to pid, comm or exe targets. The key is its id in the root namespace. */
struct member {
	struct target_set targets;
	__u64 start_ns;
	__u64 pid;
};

/* Where the mappings of a process are, sorted by address. The key is sample_record.exec_id. */
struct mapping_list {
	__u32 first_mapping, n_mappings;
	__u64 mappings_ns;
	__u64 next_wake_ns, n_unmapped; /* Set by BPF. */
};

enum mapping_kind {
	MAPPING_UNKNOWN, /* Its table is not loaded yet, or it has been unmapped. */
	MAPPING_TABLE,
	MAPPING_JIT,
	MAPPING_NO_TABLE,
};

#define TABLE_CELL_BITS 28

struct mapping_entry {
	__u64 start, end;
	__u64 offset; /* In the file, of `start`. */
	__u32 table;  /* Its arena << TABLE_CELL_BITS | its first cell. */
	__u32 kind;
};

/* The argument of the program that names a kernel address. */
struct kernel_name_request {
	__u64 address;
};

/* The data through which the daemon controls the BPF program: struct control, which both have
 * mapped, and the keys and values of the maps that they share. */
#pragma once

#include "bpf/shared/beat_rate.h"
#include "bpf/shared/generated_rules.h"
#include "bpf/shared/runtime_records.h"
#include "bpf/shared/target_set.h"

/* The size of each kernel stack map. There are two, so that one can be emptied while the other
 * fills. */
#define KERNEL_STACK_MAP_ENTRIES 1024
#define MAX_ARENAS 16
#define MAX_MAPPINGS 32768
#define MAX_MAPPINGS_PER_LIST 4095
#define KERNEL_NAME_SIZE 640
#define N_WAITER_MARKS 8192
#define MAX_CPUS 8192
/* How many cgroups container selectors and globs may match: for one target, and for all. */
#define MAX_MATCHES_OF_TARGET 1024
#define MAX_MATCHES 2048

#define SEEN_IDS 32768
#define KNOWN_RULES 4096

/* An entry in the cache of quick unwind rules (bpf/stack/walk.h). CPUs share the cache without a
 * lock: `check` is the key xor the rule, so a half-written entry matches no key. */
struct known_rule {
	__u64 check, rule;
};

struct control {
	struct target_set recording;  /* Neither paused nor disabled. */
	struct target_set everything; /* Targets that select all processes. */
	struct target_set by_member;  /* Targets that select by pid, comm or exe. */
	struct target_set by_exe;
	struct target_set by_cgroup;
	struct target_set by_path_glob; /* Targets that select units or cgroups by a glob. */
	struct target_set frame_pointers;
	struct target_set slower; /* Targets whose frequency is below fastest_hz. */
	struct target_set wall;   /* Targets that also record off-CPU time. */
	__u64 wait_period_ns;     /* The shortest sampling period of the `wall` targets. */
	__u64 wakers_from_ns;     /* Wake-ups before this time may have been missed. */
	__u32 wait_epoch;         /* A struct waiter from another epoch is invalid. */
	__u32 wait_round;         /* A change makes the scan send every stack again. Never 0. */
	__u64 stack_epoch;        /* Part of every stack id: changing it empties our stack map. */
	__u64 runtime_epoch;      /* The same, for the ids of runtimes' stacks and code. */
	__u64 ring_wake_bytes;    /* A ring that holds this much wakes the daemon. */
	__u32 kernel_stack_map;   /* The kernel stack map in use: 0 or 1. */
	__u32 fastest_hz;         /* The highest frequency of any target. */
	struct beat_rates beat;
	__u32 n_described[N_WALKER_STYLES]; /* How many processes each style of walker has. */
	__u32 n_joined, n_members_refused;  /* Counted by BPF. */
	__u32 n_cgroup_news_lost;           /* Counted by BPF. */
	__u32 n_execs_lost;                 /* Counted by BPF. */
	__u32 frequency_hz[MAX_TARGETS];
	__u64 n_lost[MAX_TARGETS]; /* Counted by BPF. */
	/* A quick filter, indexed by the low bits of a thread id: 0 means that the thread has no
	 * struct waiter (bpf/wait/waiters.h). BPF sets both bytes. Before each scan the daemon
	 * clears one of them, alternately, so the mark of a thread that has exited is gone after
	 * two scans. */
	union {
		__u16 both;
		__u8 one[2];
	} waiter_marks[N_WAITER_MARKS];
	struct generated_rules generated;

	/* Only BPF uses the remaining fields. They are here because the runtimes' walkers must
	 * share them. */
	__u64 seen_ids[SEEN_IDS]; /* Ids of the stacks and code already sent to the daemon. */
	struct known_rule known_rules[KNOWN_RULES]; /* A cache of recently used quick rules. */
};

/* The state of a CPU (bpf/select/isolated_cpus.h). BPF sets CPU_VISITED, and the daemon sets the
 * others. */
enum cpu_mark {
	CPU_ORDINARY,
	CPU_LEFT_ALONE, /* Isolated, like the two states below; its timer is stopped. */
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

/* The key of the `selectors` map, whose values are struct target_set. */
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

/* A process's range of entries in the `mappings` array, where they are sorted by address. The key
 * is the process's exec id. */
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
	__u64 offset; /* The file offset of `start`. */
	__u32 table;  /* The unwind table: its arena << TABLE_CELL_BITS | its first cell. */
	__u32 kind;
};

/* The argument of the program that names a kernel address. */
struct kernel_name_request {
	__u64 address;
};

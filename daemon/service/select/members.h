/* The processes of a pid, comm or exe target, and the CPU time that they use. BPF reports the time
 * at each one's start and end, so even those that live between two readings count in full. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

#include "bpf/shared/records.h"

/* A process's CPU time so far, or CPU_UNKNOWN if it is gone. */
typedef uint64_t members_clock_fn(pid_t pid);
uint64_t members_read_clock(pid_t pid);

struct members {
	GHashTable *by_pid;
	unsigned n_alive;
	uint64_t cpu_ns; /* Not yet taken. */
	members_clock_fn *read_clock;
};

void members_init(struct members *m, members_clock_fn *read_clock);
void members_clear(struct members *m);

void members_apply(struct members *m, const struct member_record *record);
/* Takes in a process whose record was lost. */
void members_sampled(struct members *m, pid_t pid);
/* The CPU time since the last call. */
uint64_t members_take_cpu_ns(struct members *m);

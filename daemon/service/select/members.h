/* Tracks the members (the processes) of a pid, comm or exe target, and the CPU time that they use.
 * Each member's CPU clock is read once a slot. That alone would miss short-lived processes, so BPF
 * also reports the CPU time when a process joins and when it exits. Even a process that lives
 * between two readings thus counts in full. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

#include "bpf/shared/records.h"

/* Returns a process's total CPU time, or CPU_UNKNOWN if the process is gone. */
typedef uint64_t members_clock_fn(pid_t pid);
uint64_t members_read_clock(pid_t pid);

struct members {
	GHashTable *by_pid;
	unsigned n_alive;
	uint64_t cpu_ns; /* CPU time that members_take_cpu_ns() has yet to return. */
	members_clock_fn *read_clock;
};

void members_init(struct members *m, members_clock_fn *read_clock);
void members_clear(struct members *m);

void members_apply(struct members *m, const struct member_record *record);
/* Adds a sampled process if it is not a member yet, which happens when its MEMBER_JOINED record was
 * lost. */
void members_sampled(struct members *m, pid_t pid);
/* Appends the pid of each live member to an array of pid_t. */
void members_list(const struct members *m, GArray *pids);
/* Returns the CPU time that the members have used since the previous call. */
uint64_t members_take_cpu_ns(struct members *m);

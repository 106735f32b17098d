/* Waits for a helper that uses a profiled program's file, and remembers where helpers are stuck.
 *
 * A helper that is given up is left where it is, and its place is barred until it has ended: a
 * further access fails at once, so a dead mount costs a few processes and a few deadlines however
 * many programs run from it, and is used again as soon as it answers. One stuck file bars only
 * itself, or a program could take a healthy mount from everybody else. Any thread may call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/clock.h"

/* For how long a helper may sleep on a file system without a break. */
#define STALL_DEADLINE_NS (2 * NSEC_PER_SEC)
/* So many stuck items bar their whole group. */
#define STALL_MAX_IN_GROUP 4
/* Further helpers that are stuck should be killed. */
#define STALL_MAX_LEFT_ALIVE 64

/* A file in a mount, or a name that is looked up in a folder. The first two are its group. */
struct stall_place {
	uint64_t mount, folder, item;
};

/* Neither touches the file system. The path is resolved from dir_fd, with openat2()'s flags. */
struct stall_place stall_place_of_files(const int fds[], size_t n_fds);
struct stall_place stall_place_of_path(int dir_fd, const char *path, uint64_t resolve);

/* Whether any place is barred. It reaps the helpers that have ended, and is cheap otherwise. */
bool stall_any(void);
bool stall_bars(const struct stall_place *place);

/* Bars the place until the child `pid` has ended, and reaps it. Without a place it only reaps. */
void stall_add(const struct stall_place *place, pid_t pid);
/* The same, but kills it and frees its memory. If it dies, the place is barred for some seconds. */
void stall_kill(const struct stall_place *place, pid_t pid);
/* Of the helpers that have not been reaped. */
unsigned stall_count(void);
/* Kills the helpers that are stuck, as far as they can be. */
void stall_end_all(void);

struct stall_wait {
	pid_t pid;
	int fd;        /* Readable once the helper is done. */
	int cancel_fd; /* Or -1. */
	bool has_deadline;
	uint64_t limit_ns;
};

/* Returns 0, -ETIMEDOUT at the deadline, -ETIME at the limit, or -ECANCELED. A helper that only
 * lacks a CPU, or whose file system is slow, has not reached the deadline. */
int stall_await(const struct stall_wait *wait);

/* When the calling thread last got on with its job. Others may read it, atomically. */
uint64_t *stall_pulse_ns(void);
void stall_beat(void);

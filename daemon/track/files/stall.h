/* Waits for a helper that accesses a profiled program's files, and remembers where helpers are
 * stuck, so that a mount which stops answering does limited harm.
 *
 * A helper that misses its deadline is abandoned, and the place where it hangs is "barred" until
 * the helper has exited. Further accesses to a barred place fail at once. A dead mount therefore
 * costs a few processes and a few deadlines, however many programs run from it, and it is used
 * again as soon as it answers.
 *
 * One stuck file bars only itself. If it barred its whole mount, a single program could deny a
 * healthy mount to all the others. It takes STALL_MAX_IN_GROUP stuck items to bar their group. Any
 * thread may call these functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/clock.h"

/* For how long a helper may sleep on a file system without a break. */
#define STALL_DEADLINE_NS (2 * NSEC_PER_SEC)
/* This many stuck items bar their whole group. */
#define STALL_MAX_IN_GROUP 4
/* Once this many helpers have been abandoned, further stuck ones should be killed. */
#define STALL_MAX_LEFT_ALIVE 64

/* Identifies where a helper is stuck: on a file in a mount, or on a name that is looked up in a
 * folder. `mount` and `folder` together identify the place's group. */
struct stall_place {
	uint64_t mount, folder, item;
};

/* These return the place of a set of descriptors, and of a path. Neither touches the file system.
 * The path is resolved from dir_fd, with the `resolve` flags of openat2(). */
struct stall_place stall_place_of_files(const int fds[], size_t n_fds);
struct stall_place stall_place_of_path(int dir_fd, const char *path, uint64_t resolve);

/* Returns whether any place is barred. It also reaps the helpers that have exited, and is otherwise
 * cheap. */
bool stall_any(void);
bool stall_bars(const struct stall_place *place);

/* Bars the place until the child `pid` has exited, and reaps the child then. If `place` is NULL,
 * the child is only reaped. */
void stall_add(const struct stall_place *place, pid_t pid);
/* Like stall_add(), but kills the helper and frees its memory. If the helper dies at once, the
 * place is barred for a few seconds instead. */
void stall_kill(const struct stall_place *place, pid_t pid);
/* Returns the number of abandoned helpers that have not been reaped. */
unsigned stall_count(void);
/* Sends SIGKILL to all abandoned helpers. Those that wait for FUSE may survive it. */
void stall_end_all(void);

struct stall_wait {
	pid_t pid;
	int fd;        /* Readable once the helper is done. */
	int cancel_fd; /* Or -1. */
	/* Whether STALL_DEADLINE_NS applies. */
	bool has_deadline;
	/* The longest wait in all, even for a helper that makes progress. */
	uint64_t limit_ns;
};

/* Waits for a helper. Returns 0 when it is done, -ETIMEDOUT at the deadline, -ETIME at the limit,
 * or -ECANCELED. Only unbroken sleep counts towards the deadline, so a helper that is starved of
 * CPU, or whose file system is merely slow, does not reach it. */
int stall_await(const struct stall_wait *wait);

/* Each thread has a heartbeat: the time at which it last made progress, which stall_beat() updates.
 * Other threads may read it atomically, as service/loop/lane.c does to find workers that are held
 * up. */
uint64_t *stall_pulse_ns(void);
void stall_beat(void);

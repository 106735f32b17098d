/* Gathers a profile's waits by call path and reason, and tells idleness from trouble.
 *
 * The kernel cannot tell a worker that waits for work from one in a deadlock: both sleep on a
 * futex. The function that they called can, so a wait for a lock is idle only under a function that
 * is known to wait for an event. Whatever is in doubt stays in sight. */
#pragma once

#include "query/model/call_tree.h"

enum wait_nature {
	WAIT_HELD_UP,    /* By a lock, the disk or the lack of a CPU. */
	WAIT_BY_CHOICE,  /* A sleep, or a wait for input, a condition or a child. */
	WAIT_EVENT_LOOP, /* By choice, and for whatever work comes next. */
};

struct wait_path {
	uint32_t node; /* The innermost outside the kernel, unless the stack has no other. */
	const char *reason;
	enum wait_nature nature;
	bool is_idle;
	uint64_t time_ns, n_samples;

	uint32_t n_threads, thread;    /* The one that waited longest. */
	uint32_t n_wakers, waker_wait; /* A wait of the one that ended most; or PROFILE_NONE. */
	uint64_t n_wakers_unknown;     /* Samples. */
	uint32_t n_stuck;              /* Threads that had long been in it when the range ended. */
	uint64_t stuck_ns;             /* The longest of those, to whole slots. */
};

struct wait_paths {
	const struct profile *profile;
	const struct call_tree *tree; /* By function. */
	struct wait_path *paths;
	uint32_t n_paths;
	uint32_t *path_of_wait;
};

struct wait_paths *wait_paths_new(const struct profile *p, const struct call_tree *tree);
void wait_paths_free(struct wait_paths *w);
DEFINE_AUTO_FREE(wait_paths)

/* The frame that asked to wait: the innermost outside the standard libraries of C, C++ and Rust,
 * and a language's own code for threads. */
uint32_t wait_path_caller(const struct wait_paths *w, const struct wait_path *path);
/* "... > serve > handle > read", or with `whole` every call, joined as in folded stacks. The caller
 * g_free()s it. */
char *wait_path_text(const struct wait_paths *w, const struct wait_path *path, bool whole);
/* To follow "waited": "for a lock", "in a sleep". */
const char *wait_path_phrase(const struct wait_path *path);

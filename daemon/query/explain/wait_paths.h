/* Groups a profile's waits (off-CPU time) by call path and reason, and separates idle threads from
 * those that are held up.
 *
 * To the kernel, a worker that waits for work looks the same as one in a deadlock: both sleep on a
 * futex. The difference shows in the user-space function that they called. So a wait for a lock can
 * count as idle only under a function that is known to wait for an event, such as
 * pthread_cond_wait(). A wait that is in doubt is not treated as idle, so that reports still show
 * it. */
#pragma once

#include "query/costs/call_tree.h"

enum wait_nature {
	WAIT_HELD_UP,    /* Held up by a lock, the disk or the lack of a CPU, for example. */
	WAIT_BY_CHOICE,  /* A sleep, or a wait for input, a condition or a child. */
	WAIT_EVENT_LOOP, /* A voluntary wait for whatever work comes next. */
};

struct wait_path {
	/* The innermost call tree node outside the kernel, or the leaf if the stack has no user
	 * code. */
	uint32_t node;
	const char *reason;
	enum wait_nature nature;
	const struct runtime_activity *activity; /* What a runtime was doing there, or NULL. */
	/* True if the wait is voluntary, and its threads hardly run and spend most of their time
	 * here. */
	bool is_idle;
	uint64_t time_ns, n_samples;

	/* How many threads waited here, and the index of the thread that waited longest. */
	uint32_t n_threads, thread;
	/* How many threads ended these waits, and the index of a wait that the main waker ended, or
	 * PROFILE_NONE. */
	uint32_t n_wakers, waker_wait;
	uint64_t n_wakers_unknown; /* The number of samples whose waker was not traced. */
	/* The number of threads that were still in a long wait here when the range ended. */
	uint32_t n_stuck;
	uint64_t stuck_ns; /* The longest such wait, counting only whole slots. */
};

struct wait_paths {
	const struct profile *profile;
	const struct call_tree *tree; /* Built with MERGE_BY_FUNCTION. */
	struct wait_path *paths;
	uint32_t n_paths;
	uint32_t *path_of_wait;
};

struct wait_paths *wait_paths_new(const struct profile *p, const struct call_tree *tree);
void wait_paths_free(struct wait_paths *w);
DEFINE_AUTO_FREE(wait_paths)

/* Returns the frame that asked to wait. It is the innermost frame outside the standard libraries of
 * C, C++ and Rust, and outside a language's own threading code. */
uint32_t wait_path_caller(const struct wait_paths *w, const struct wait_path *path);
/* Returns the call path as "... > serve > handle > read". With `whole`, it has every call, joined
 * by semicolons as in folded stacks. The caller g_free()s the result. */
char *wait_path_text(const struct wait_paths *w, const struct wait_path *path, bool whole);
/* Returns a phrase to put after the word "waited", such as "for a lock" or "in a sleep". */
const char *wait_path_phrase(const struct wait_path *path);

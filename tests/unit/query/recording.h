/* Made-up history for the tests of profd-query, written by the store's own writers. */
#pragma once

#include "store/history/history.h"
#include "tests/unit/unit.h"

#define RECORDING_START_S 1800000000

struct recording {
	char *root;
	const char *target, *host;
	/* These hold for what is added next. They start as 100 Hz on a host of weight 1, and as
	 * whole CPU stacks of the thread "main", which is 100 in process "app", 100. */
	uint64_t period_ns, host_weight;
	int64_t delay_s; /* Slot N starts this long after second N. */
	uint32_t pid, tid;
	const char *thread;
	enum stack_end end;
	const char *program; /* Starts as /bin/app. */
	uint64_t wait_ns;    /* Unless it is 0, samples are waits of this length. */
	const char *labels;  /* The thread's, or NULL. The slot then gets their tallies. */
	bool is_whole;       /* The slot gets their vital `cpu` too: 1% over their samples' time. */

	struct slot *slot; /* The one in hand. It lasts a second, all of it active. */
	struct slot_tables *tables;
	struct history *history;
	GPtrArray *code; /* The native frames, as they were spelled. */
	guint n_saved;
	bool has_addon;
	struct object_id build;
	unsigned first_address;
};

/* Starts the target "web" on the host `name`, in a root of that name. */
struct recording *recording_new(const struct scratch *scratch, const char *name);
void recording_free(struct recording *r);
DEFINE_AUTO_FREE(recording)

/* Adds samples to the slot in hand, and their time to the kernel's count. Frames are joined by ";",
 * outermost first, and each is one of:
 *   name             in /bin/app, without debug data
 *   name@file:line   in /bin/app; the function starts at the multiple of 10 below that line
 *   name@file.py:3   Python
 *   name@file:13+2   either, at line 15 of a function that starts at line 13
 *   name@java=file:3 of that language; a ~ or ^ before the name makes its line approximate or
 *                    inlines it, and "|" after the name starts its detail
 *   name_[k]         in the kernel
 *   !reason@name:id  last: why it waited and, if given, the thread that ended the wait
 *   !reason@?:0      the same, where that is unknown
 *   &name            in /app/addon.node
 *   ??               in /bin/app, where no symbol covers it
 *   ?                in /lib/libz.so.1, of the package zlib1g, which has no symbols */
void recording_add(struct recording *r, unsigned n_samples, const char *stack);
/* Adds CPU samples of a service, whose thread has the id `tid`. */
void recording_add_service(struct recording *r, const char *service, uint32_t tid,
			   unsigned n_samples, const char *stack);
/* Between slots: what follows is a new process, of a new build. Its code lies in the order of its
 * first use, from `address` on. */
void recording_deploy(struct recording *r, unsigned address);
/* Writes the slot in hand, and the symbols so far, and starts the next. */
void recording_next(struct recording *r);

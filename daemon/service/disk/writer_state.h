/* What writer.c and writer_upkeep.c share. */
#pragma once

#include <systemd/sd-id128.h>

#include "service/disk/slot_counter.h"
#include "service/disk/writer.h"
#include "service/disk/writer_syncer.h"
#include "service/loop/lane.h"

struct account {
	struct ledger ledger;
	uint64_t n_unwritten; /* Lost samples that no slot on disk tells of yet. */
};

struct writer {
	struct history *history;
	char boot_id[SD_ID128_STRING_MAX];
	struct lane *lane;
	struct syncer *syncer;
	char **first_targets;
	struct alarm tidy_alarm;
	uint64_t tidy_every_ns, pack_after_ns;
	writer_release_fn *release;
	void *release_context;
	GPtrArray *limited; /* The names of the targets that were given limits. */

	/* The thread's. */
	char *host;
	struct slot_counter *slot_counter;
	int dates_error, pack_error, retention_error;
	/* When min_free was last found broken, and when it last cost a slot; or 0. */
	uint64_t short_ns, shortened_ns;

	GMutex mutex; /* For the rest. It is never held across a call to the disk. */
	GHashTable *accounts;
	size_t queued_bytes, max_queued_bytes;
	bool tidy_queued;
	struct history_room room; /* The thread may read it without the mutex. */
	GArray *unused_symbols;   /* What the last tidying found, or NULL. */
};

struct task {
	struct lane_job job;
	struct writer *writer;
	int (*run)(struct writer *w, struct task *t);
	char *name;
	struct slot_tables *tables;
	struct slot *slot;
	size_t bytes;
	struct history_limits limits;
	GBytes *content;
	struct pin incident;
	GArray *unused_symbols;
	uint64_t pack_after_ns;
	int (*history_job)(struct history *h, void *context);
	writer_fn *done;
	void *context;
	int result;
};

/* Queues a copy of the task, which owns what it points to. `name` is copied. */
void writer_push(struct writer *w, const char *name, struct task task);
/* Tells the history of the clocks, and returns the steady time. */
int64_t writer_read_clocks(struct writer *w);

/* The writer's private state, shared by writer.c and writer_upkeep.c. */
#pragma once

#include <systemd/sd-id128.h>

#include "service/disk/slot_counter.h"
#include "service/disk/writer.h"
#include "service/disk/writer_syncer.h"
#include "service/loop/lane.h"

struct account {
	struct ledger ledger;
	uint64_t n_unwritten; /* Lost samples that no slot on disk reports yet. */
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

	/* These belong to the writer's thread. */
	char *host;
	struct slot_counter *slot_counter;
	int dates_error, pack_error, retention_error;
	/* When free space was last found below min_free, and when slots were last removed for that
	 * reason; or 0. */
	uint64_t short_ns, shortened_ns;

	GMutex mutex; /* Protects the fields below. It is never held across disk I/O. */
	GHashTable *accounts;
	size_t queued_bytes, max_queued_bytes;
	bool tidy_queued;
	struct history_room room; /* The writer's thread may read this without the mutex. */
	GArray *unused_symbols;   /* The unused symbol files that the last tidy() found, or NULL. */
};

/* One task for the writer's thread. Each kind of task uses only the fields that it needs. */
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
/* Passes the current clock readings to the history, and returns the steady time
 * (CLOCK_BOOTTIME). */
int64_t writer_read_clocks(struct writer *w);

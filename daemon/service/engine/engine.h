/* All that the recordings share: the BPF program and its readers, and the clock that ends their
 * slots together. */
#pragma once

#include "service/engine/usage.h"
#include "service/select/lookup.h"
#include "service/select/unit_watch.h"
#include "service/slot/slot_clock.h"
#include "service/source/timer/sampler.h"
#include "service/source/wait/captures.h"

struct recording;

struct engine {
	sd_event *event;
	const struct settings *settings;
	struct helpers *helpers;
	struct writer *writer;
	struct symbol_saver *symbol_saver;
	struct lookups *lookups;
	struct unit_watch unit_watch;
	int statm_fd;

	/* NULL while enable_profiler has never been on. */
	struct program *program;
	struct resolver *resolver;
	struct sampler *sampler;
	struct captures *captures;

	struct slot_clock clock;
	struct alarm tick;
	uint64_t tick_ns; /* When it is due. */
	struct draft_budget budget;
	struct recording *by_id[MAX_TARGETS];
	unsigned last_id;
};

/* The daemon's own figures so far. */
struct engine_totals {
	struct usage usage;
	struct resolver_totals resolver;
};

struct engine *engine_new(sd_event *event, struct helpers *helpers, struct writer *writer);
/* Every recording has stopped. */
void engine_free(struct engine *e);

/* The settings are borrowed. Loads the BPF program if they call for it; on failure nothing has
 * changed, and *ret_error says why. The caller g_free()s it. */
int engine_configure(struct engine *e, const struct settings *settings, char **ret_error);

/* Returns the number by which BPF knows the recording, or -ENOSPC. Its slots now end by themselves.
 */
int engine_add(struct engine *e, struct recording *recording);
void engine_remove(struct engine *e, unsigned target_id);

/* Reads the monotonic clock, and has e->clock follow the wall clock. */
uint64_t engine_now(struct engine *e);
/* Takes in what BPF has sent. */
void engine_drain(struct engine *e);
/* The same, with the threads that are waiting now. With `afresh`, their stacks are taken again. */
void engine_scan(struct engine *e, bool afresh);
struct engine_totals engine_totals(const struct engine *e);

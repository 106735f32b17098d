/* The resolver's private state, shared by resolver.c, resolver_stacks.c and resolver_upkeep.c. */
#pragma once

#include "runtime/common/runtime_set.h"
#include "service/loop/lane.h"
#include "service/sample/backlog.h"
#include "service/sample/resolver.h"
#include "service/sample/step_batches.h"
#include "service/sample/table_loader.h"
#include "service/sample/walker_loader.h"

struct resolver {
	const struct daemon_parts *parts;
	struct program *program;
	uint64_t memory_limit_bytes;
	done_fn *on_news;
	void *context;
	bool has_news;    /* A job has finished since the last resolver_settle(). */
	GQueue inspected; /* Finished inspections, which the next resolver_settle() applies. */
	uint64_t drained_ns, tidied_ns, trimmed_ns, next_rescan_ns, n_side_band_lost;

	size_t inspection_bytes; /* The memory used by inspections not yet applied. */

	GHashTable *objects;
	struct processes processes;
	struct code_knowledge code;
	struct kernel_names *kernel_names;
	struct mapping_publisher publisher;
	struct runtime_set runtimes;
	struct walker_loader walkers;
	struct table_loader *loader;
	struct lane *inspections, *walker_loads;
	struct step_batches steps;
	struct backlog *backlog;
	struct alarm look; /* Rings at next_look_ns, while a runtime is starting. */
	uint64_t next_look_ns;
	bool closing;
	/* Scratch space for the stack that is being resolved. */
	struct user_stack stack;
};

/* In resolver.c. Tells the owner that something has arrived for which samples may be waiting. */
done_fn resolver_announce;

/* In resolver_upkeep.c. Does the periodic cleanup, at most about once a second. */
void resolver_tidy(struct resolver *r);

/* In resolver_stacks.c. */
backlog_fn resolver_record_sample;
void resolver_look_ahead(struct resolver *r, const struct sample *sample);
void resolver_apply_inspections(struct resolver *r);

/* What the resolver's files share. */
#pragma once

#include "runtime/common/runtime_set.h"
#include "service/loop/lane.h"
#include "service/sample/backlog.h"
#include "service/sample/resolver.h"
#include "service/sample/table_loader.h"

struct resolver {
	const struct daemon_parts *parts;
	struct program *program;
	uint64_t memory_limit_bytes;
	done_fn *on_news;
	void *context;
	bool has_news;    /* Since it last settled. */
	GQueue inspected; /* The inspections that are to be applied then. */
	uint64_t drained_ns, tidied_ns, trimmed_ns, next_mending_ns, n_side_band_lost;

	size_t inspection_bytes; /* Of those under way. */

	GHashTable *objects;
	struct processes processes;
	struct kernel_names *kernel_names;
	struct mapping_publisher publisher;
	struct runtime_set runtimes;
	struct table_loader *loader;
	struct lane *inspections;
	struct backlog *backlog;
	bool closing;
	struct user_stack stack;
};

/* resolver.c. Something that samples may be waiting for has come. */
done_fn resolver_announce;

/* resolver_upkeep.c. It does nothing if it has run within a second. */
void resolver_tidy(struct resolver *r);

/* resolver_stacks.c */
backlog_fn resolver_record_sample;
void resolver_look_ahead(struct resolver *r, const struct sample *sample);
void resolver_apply_inspections(struct resolver *r);

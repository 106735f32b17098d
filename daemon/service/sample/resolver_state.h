/* What the resolver's files share. */
#pragma once

#include "kernel/timer/side_band.h"
#include "runtime/common/runtime_set.h"
#include "service/loop/lane.h"
#include "service/sample/backlog.h"
#include "service/sample/resolver.h"
#include "service/sample/table_loader.h"

struct resolver {
	struct resolver_parts parts;
	struct ring *ring;
	struct side_band *side_band;
	sd_event_source *ring_source, *side_band_source;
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
	bool unfollowing; /* The side band is closed once no sample waits. */
	GArray *portions;
	bool closing;
	struct user_stack stack;
};

/* recorder.c */
void resolver_catch_up(struct resolver *r);
/* Something that samples were waiting for has come. */
void resolver_resume_waiting(struct resolver *r);

/* recorder_tidy.c. It follows a drain, and does nothing if it has run within a second. */
void resolver_tidy(struct resolver *r);

/* recorder_resolve.c */
backlog_fn resolver_record_sample;
void resolver_look_ahead(struct resolver *r, const struct sample *sample);

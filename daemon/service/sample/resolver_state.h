/* What the recorder's files share. */
#pragma once

#include "kernel/timer/side_band.h"
#include "service/loop/lane.h"
#include "service/sample/backlog.h"
#include "service/sample/python.h"
#include "service/sample/resolver.h"
#include "service/sample/table_loader.h"

struct recorder {
	struct recorder_parts parts;
	struct ring *ring;
	struct side_band *side_band;
	sd_event_source *ring_source, *side_band_source;
	uint64_t drained_ns, tidied_ns, trimmed_ns, next_mending_ns, n_side_band_lost;

	size_t inspection_bytes; /* Of those under way. */

	GHashTable *objects;
	struct processes processes;
	struct jit_budget jit_budget;
	struct kernel_names *kernel_names;
	struct publisher publisher;
	struct python python;
	struct loader *loader;
	struct lane *inspections;
	struct backlog *backlog;
	bool unfollowing; /* The side band is closed once no sample waits. */
	GArray *takers;
	bool closing;
	struct user_stack stack;
};

/* recorder.c */
void recorder_catch_up(struct recorder *r);
/* Something that samples were waiting for has come. */
void recorder_resume_waiting(struct recorder *r);

/* recorder_tidy.c. It follows a drain, and does nothing if it has run within a second. */
void recorder_tidy(struct recorder *r);

/* recorder_resolve.c */
backlog_fn recorder_record_sample;
void recorder_look_ahead(struct recorder *r, const struct sample *sample);

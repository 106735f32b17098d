/* Adds up a range's summaries, values and events over periods: single slots, steps of time, or all
 * of a source. It decodes no samples unless a filter needs them, and it reads a pack's stored sums
 * in place of its slots wherever those give the same answer. */
#pragma once

#include "query/model/profile.h"
#include "query/read/source.h"
#include "query/vitals/roster.h"

/* The values of step_ns that are not a duration. */
#define STEP_SLOT 0
#define STEP_WHOLE (-1)

struct period_event {
	const struct instance *instance; /* The roster's target if the event has no labels. */
	const char *kind, *details;      /* The roster owns these. */
	int64_t wall_ns;
	uint32_t pid;
};

/* Consecutive slots of one source, which have one host. */
struct period_sums {
	const struct source *source;
	const char *host;
	struct slot_summary first, last; /* Only their numbers, starts and durations. */
	/* The sum of the slots' summaries, as they are stored. Its wait_period_ns is that of any
	 * slot with waits. */
	struct slot_summary summary;
	/* All that counts. Unless services were picked, its vitals are the target's own where that
	 * has them, and otherwise the sums of the instances'. */
	struct usage total;
	/* Those that count and have any value or event. Each has its `usage`. */
	GPtrArray *instances, *groups;
	GArray *events; /* struct period_event. Empty with STEP_WHOLE. */
};

struct periods_plan {
	/* A step is a multiple of this on the wall clock. A gap ends it too. With a step, the
	 * total has its peak_cpu, and so has each group if the request is split into groups. */
	int64_t step_ns;
	/* Gets the periods source by source, in order of their slots. Returns false to end the
	 * reading. */
	bool (*take)(void *context, const struct period_sums *period);
	/* If not NULL, this is told of each stretch of time in which a target was not paused. */
	void (*note_time)(void *context, const char *host, int64_t start_ns, int64_t end_ns);
	void *context;
};

/* Whether the request has --by service or --by container. */
static inline bool periods_are_split(const struct filter *f)
{
	return f->by == SPLIT_SERVICE || f->by == SPLIT_CONTAINER;
}

/* Whether the filter needs the samples, so that CPU time is theirs and not the kernel's count. */
bool periods_are_filtered(const struct filter *f);

/* Reads the request's range. *ret describes it: it has the hosts, the ends and the totals, and one
 * slot that stands for all. Fails as scan_range() does. */
int periods_read(GPtrArray *sources, const struct request *request, struct roster *roster,
		 const struct periods_plan *plan, struct reply *reply, struct profile **ret);

/* The rows of a timeline, as they are collected from the periods of its range. */
#pragma once

#include "query/report/view.h"
#include "query/vitals/periods.h"

struct timeline_row {
	const struct source *source;
	const char *host, *service, *container;
	uint64_t first_slot, last_slot;
	int64_t start_ns;
	uint64_t duration_ns, active_ns, n_lost;
	struct usage usage;
	uint64_t service_cpu_ns; /* `service` is the row's busiest, and this is its CPU time. */
	/* For text: the gap before the row, its bar's label, and its vitals and events in words.
	 * For programs, `events` is JSON. Each may be NULL. */
	const char *gap, *label, *vitals, *events;
	bool has_waits;
};

struct timeline {
	int64_t step_ns;
	GArray *rows; /* In order of time. */
	/* What any row has: the bits of usage.measured, and a level of memory. */
	unsigned measured;
	bool has_rss;
	bool has_several_services;

	struct roster *roster;
	GStringChunk *texts;
};

/* On failure the error has been sent. *ret_profile is as periods_read() makes it. */
int timeline_collect(const struct query *q, struct timeline **ret, struct profile **ret_profile);
void timeline_free(struct timeline *t);
DEFINE_AUTO_FREE(timeline)

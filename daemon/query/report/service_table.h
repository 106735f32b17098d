/* Lays out the table of `services`. It does not know where the rows come from: one host's slots, or
 * a fleet's sums. */
#pragma once

#include "query/report/view.h"
#include "query/vitals/usage.h"

/* Strings are printable, and NULL where there is none, or where the row has several. */
struct service_row {
	const char *host, *target;
	const char *service; /* NULL for samples that were recorded without one. */
	const char *container, *image, *pod, *namespace;
	uint64_t n_containers;
	uint64_t n_hosts; /* Only in a fleet. */
	struct usage usage;
	uint64_t duration_ns; /* What its percentages are of. */
	bool has_waits;       /* Waits were recorded. */
	const void *origin;   /* For the caller. */
};

/* Sorts the array of struct service_row, busiest first, and sends the table. It fails only for an
 * invalid --limit. */
int service_table_write(const struct query *q, GArray *rows);

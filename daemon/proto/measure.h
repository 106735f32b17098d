/* The measures that a query can ask for. A measure says which kinds of sample count, and in what
 * unit. It is neither what is stored (a kind of sample) nor what records it (a source). */
#pragma once

#include <stdbool.h>

#include "base/sample_kind.h"

/* Each is a bit, so that a view can say which it takes. */
enum unit {
	UNIT_OF_TIME = 1 << 0, /* Weights are nanoseconds. */
};

/* An index into `measures`. The first is the default. */
enum measure {
	MEASURE_CPU,
	MEASURE_WAIT,
	MEASURE_WALL,
	N_MEASURES,
};

struct measure_row {
	const char *title;     /* It begins a sentence. */
	const char *adjective; /* As in "CPU samples". */
	unsigned kinds;        /* A bit for each enum sample_kind that it counts. */
	enum unit unit;
	const char *pprof_unit;
	/* Its samples all weigh one period, so counts of them can stand for its unit. */
	bool is_periodic;
	const char *
		enabled_by; /* The flag of `enable` and key of a target that records it, or NULL. */
};

extern const struct measure_row measures[N_MEASURES];
/* As requests and profctl spell them. Ends with NULL. */
extern const char *const measure_names[N_MEASURES + 1];

/* Returns the measure of that name, the default for NULL, or -1. */
int measure_find(const char *name);

static inline bool measure_counts(enum measure measure, enum sample_kind kind)
{
	return measures[measure].kinds >> kind & 1;
}

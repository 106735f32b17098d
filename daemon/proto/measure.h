/* The measures that a query can ask for. A measure says which kinds of sample count, and in what
 * unit. It is neither what is stored (a kind of sample) nor what records it (a source). */
#pragma once

#include <stdbool.h>

#include "base/sample_kind.h"

/* Each unit is a bit, so that a view can list the units it accepts in a mask. */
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
	const char *title;     /* Capitalized, to begin a sentence. */
	const char *adjective; /* As in "CPU samples". */
	unsigned kinds;        /* A bit for each enum sample_kind that it counts. */
	enum unit unit;
	const char *pprof_unit;
	/* Whether every sample weighs one period, so that sample counts can stand in for the
	 * unit. */
	bool is_periodic;
	/* The `enable` flag and target key that turn its recording on, or NULL if none is
	 * needed. */
	const char *enabled_by;
};

extern const struct measure_row measures[N_MEASURES];
/* The measures' names, as requests and profctl spell them. Ends with NULL. */
extern const char *const measure_names[N_MEASURES + 1];

/* Returns the measure with that name, the default measure if `name` is NULL, or -1 if it is
 * unknown. */
int measure_find(const char *name);

static inline bool measure_counts(enum measure measure, enum sample_kind kind)
{
	return measures[measure].kinds >> kind & 1;
}

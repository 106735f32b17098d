/* Periods of time on the wall clock. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct period {
	int64_t start_ns, end_ns;
};

/* Returns for how long any of the periods in the array lasted. Sorts the array. */
uint64_t period_union_ns(GArray *times);

#include "query/scope/period.h"

static int compare_starts(const void *left, const void *right)
{
	const struct period *a = left, *b = right;
	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

uint64_t period_union_ns(GArray *times)
{
	g_array_sort(times, compare_starts);
	uint64_t length_ns = 0;
	int64_t reached_ns = INT64_MIN;
	for (guint i = 0; i < times->len; i++) {
		struct period s = g_array_index(times, struct period, i);
		if (s.end_ns > MAX(s.start_ns, reached_ns))
			length_ns += (uint64_t)s.end_ns - (uint64_t)MAX(s.start_ns, reached_ns);
		reached_ns = MAX(reached_ns, s.end_ns);
	}
	return length_ns;
}

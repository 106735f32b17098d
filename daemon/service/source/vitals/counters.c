#include "service/source/vitals/counters.h"

#include "base/clock.h"
#include "store/slot/slot_values.h"
#include "store/slot/value_names.h"

#define PERCENT (NSEC_PER_SEC / 100)
#define DISK_BYTES (256 << 10)

const struct counter_kind counter_kinds[N_COUNTERS] = {
	[COUNTER_CPU] = {VALUE_CPU, UNIT_NS, 1 * PERCENT},
	/* On a busy host, whatever wakes up waits a little for a CPU. */
	[COUNTER_CPU_PRESSURE] = {VALUE_CPU_PRESSURE, UNIT_NS, 5 * PERCENT},
	[COUNTER_MEMORY_PRESSURE] = {VALUE_MEMORY_PRESSURE, UNIT_NS, 2 * PERCENT},
	[COUNTER_IO_PRESSURE] = {VALUE_IO_PRESSURE, UNIT_NS, 2 * PERCENT},
	[COUNTER_DISK_READ] = {VALUE_DISK_READ, UNIT_BYTES, DISK_BYTES},
	[COUNTER_DISK_WRITTEN] = {VALUE_DISK_WRITTEN, UNIT_BYTES, DISK_BYTES},
	[COUNTER_STOLEN] = {VALUE_STOLEN, UNIT_NS, 2 * PERCENT},
	[COUNTER_THROTTLED] = {VALUE_THROTTLED, UNIT_NS, 2 * PERCENT},
	[COUNTER_THROTTLED_LOCAL] = {.meaningful_per_s = 2 * PERCENT},
	[COUNTER_THROTTLED_ABOVE] = {.meaningful_per_s = 2 * PERCENT},
};

uint64_t counter_meaningful(enum counter n, uint64_t span_ns)
{
	return 1 + (uint64_t)((double)counter_kinds[n].meaningful_per_s * (double)span_ns /
			      NSEC_PER_SEC);
}

bool counters_have_moved(const struct counters *amounts, uint64_t span_ns)
{
	for (enum counter n = 0; n < N_STORED_COUNTERS; n++)
		if (amounts->of[n] >= counter_meaningful(n, span_ns))
			return true;
	return false;
}

/* A throttled task stays runnable, so it shows as CPU pressure. A cgroup has therefore suffered
 * from an ancestor's quota for at most as long as it had that. */
static void add_ancestors(struct counters *amounts, unsigned measured, uint64_t span_ns)
{
	bool has_pressure = measured & 1U << COUNTER_CPU_PRESSURE;
	uint64_t above_ns = counters_have(amounts, COUNTER_THROTTLED_ABOVE)
				    ? amounts->of[COUNTER_THROTTLED_ABOVE]
				    : UINT64_MAX;
	uint64_t waited_ns = counters_have(amounts, COUNTER_CPU_PRESSURE)
				     ? amounts->of[COUNTER_CPU_PRESSURE]
				     : UINT64_MAX;
	if (!has_pressure && !counters_have_moved(amounts, span_ns))
		waited_ns = 0;
	uint64_t most_ns = MIN(above_ns, waited_ns), own_ns = amounts->of[COUNTER_THROTTLED];
	uint64_t meaningful_ns = counter_meaningful(COUNTER_THROTTLED, span_ns);
	bool is_known = most_ns < meaningful_ns ||
			(above_ns != UINT64_MAX && (waited_ns != UINT64_MAX || !has_pressure));
	bool lacks_own = measured & ~amounts->known & 1U << COUNTER_THROTTLED;
	if (is_known && (!lacks_own || most_ns >= meaningful_ns))
		counters_set(amounts, COUNTER_THROTTLED, MAX(own_ns, most_ns));
	else if (own_ns < meaningful_ns)
		counters_unset(amounts, COUNTER_THROTTLED);
}

void counters_merge_throttling(struct counters *amounts, unsigned measured, uint64_t span_ns)
{
	if (counters_have(amounts, COUNTER_THROTTLED_LOCAL))
		counters_set(amounts, COUNTER_THROTTLED, amounts->of[COUNTER_THROTTLED_LOCAL]);
	else if (measured & 1U << COUNTER_THROTTLED_LOCAL)
		counters_unset(amounts, COUNTER_THROTTLED);
	else if (measured & 1U << COUNTER_THROTTLED_ABOVE)
		add_ancestors(amounts, measured, span_ns);
	/* The kernel adds up over all CPUs, which are throttled at much the same moments. */
	amounts->of[COUNTER_THROTTLED] = MIN(amounts->of[COUNTER_THROTTLED], span_ns);
	counters_unset(amounts, COUNTER_THROTTLED_LOCAL);
	counters_unset(amounts, COUNTER_THROTTLED_ABOVE);
}

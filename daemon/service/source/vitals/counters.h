/* The kernel's running totals from which vitals are made, and what counts as movement in each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum counter {
	COUNTER_CPU,
	COUNTER_CPU_PRESSURE,
	COUNTER_MEMORY_PRESSURE,
	COUNTER_IO_PRESSURE,
	COUNTER_DISK_READ,
	COUNTER_DISK_WRITTEN,
	COUNTER_STOLEN,
	COUNTER_THROTTLED, /* By the cgroup's own quota, until counters_merge_throttling(). */
	/* These two are not stored. */
	COUNTER_THROTTLED_LOCAL, /* By any quota. Linux has it from 6.6 on. */
	COUNTER_THROTTLED_ABOVE, /* How long the ancestors were throttled, for whatever task. */
	N_COUNTERS,
};

#define N_STORED_COUNTERS COUNTER_THROTTLED_LOCAL
#define FIRST_PRESSURE COUNTER_CPU_PRESSURE
#define LAST_PRESSURE COUNTER_IO_PRESSURE
#define N_PRESSURES (LAST_PRESSURE - FIRST_PRESSURE + 1)

struct counter_kind {
	const char *name, *unit;
	/* The least increase in a second that makes a service active. Less is background noise. */
	uint64_t meaningful_per_s;
};

extern const struct counter_kind counter_kinds[N_COUNTERS];

/* Totals, or their increase in one slot. One that is not known is 0. */
struct counters {
	uint64_t of[N_COUNTERS];
	unsigned known; /* A bit for each. */
};

static inline bool counters_have(const struct counters *c, enum counter n)
{
	return c->known & 1U << n;
}

static inline void counters_set(struct counters *c, enum counter n, uint64_t value)
{
	c->of[n] = value;
	c->known |= 1U << n;
}

static inline void counters_unset(struct counters *c, enum counter n)
{
	c->of[n] = 0;
	c->known &= ~(1U << n);
}

static inline bool counter_is_pressure(enum counter n)
{
	return n >= FIRST_PRESSURE && n <= LAST_PRESSURE;
}

/* Returns the least increase that is meaningful in `span_ns`. */
uint64_t counter_meaningful(enum counter n, uint64_t span_ns);
bool counters_have_moved(const struct counters *amounts, uint64_t span_ns);
/* Turns the three kinds of throttling into COUNTER_THROTTLED, which is at most `span_ns`.
 * `measured` has a bit for each counter that the cgroup has, even if its amount is not known. */
void counters_merge_throttling(struct counters *amounts, unsigned measured, uint64_t span_ns);

/* What a target, a service or one instance of it has used over some slots. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The values of store/slot/value_names.h that add up over slots. */
enum amount {
	AMOUNT_CPU, /* The `cpu` value, or else samples times the period. */
	AMOUNT_SAMPLES,
	AMOUNT_TRUNCATED,
	AMOUNT_RUNNABLE,
	AMOUNT_BLOCKED,
	/* The rest are vitals, which a slot may not have measured. */
	AMOUNT_THROTTLED,
	AMOUNT_CPU_PRESSURE,
	AMOUNT_MEMORY_PRESSURE,
	AMOUNT_IO_PRESSURE,
	AMOUNT_STOLEN,
	AMOUNT_DISK_READ,
	AMOUNT_DISK_WRITTEN,
	N_AMOUNTS,
	FIRST_VITAL = AMOUNT_THROTTLED,
};

enum event_kind {
	KIND_START,
	KIND_EXIT,
	KIND_DEPLOY,
	KIND_OOM_KILL,
	KIND_SIGNAL,
	KIND_UNIT_FAILED,
	KIND_INCIDENT, /* This is a pin, and is not stored in a slot. */
	KIND_OTHER,    /* One of a newer version. */
	N_EVENT_KINDS,
};

#define EVENT_INCIDENT "incident"

enum level_state {
	LEVEL_UNKNOWN,
	LEVEL_ENDED, /* All that had a level has exited. */
	LEVEL_KNOWN,
};

struct usage {
	uint64_t amounts[N_AMOUNTS];
	/* The highest CPU rate in any one slot, in the unit of sums_rate(). */
	uint64_t peak_cpu;
	/* Resident memory at the end, and the most that any one instance had, or that. */
	uint64_t rss_bytes, peak_rss_bytes;
	uint32_t n_events[N_EVENT_KINDS];
	uint16_t measured; /* A bit for each amount that some slot had. */
	uint8_t rss_state; /* enum level_state */
	bool has_peak_rss;
};

static inline bool usage_has(const struct usage *u, enum amount amount)
{
	return u->measured >> amount & 1;
}

/* Adds amounts and events, and keeps the larger peak_rss_bytes. It leaves the other fields. */
void usage_add(struct usage *sum, const struct usage *part);
/* Whether anything ran or happened. */
bool usage_is_any(const struct usage *u);

/* These return N_AMOUNTS and KIND_OTHER for a name that they do not know. */
enum amount usage_find_amount(const char *name);
enum event_kind usage_find_kind(const char *name);
/* Returns the stored name, or "other" for KIND_OTHER. */
const char *usage_kind_name(enum event_kind kind);
/* Returns words for people, such as "OOM kill". KIND_OTHER is an "event". */
const char *usage_kind_noun(enum event_kind kind);

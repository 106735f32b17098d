/* What a slot records besides its samples: events, and named values such as a counter or a
 * service's memory use. They do not refer to the slot's tables, so a timeline can read them without
 * decompressing anything. Their labels (labels.h) say what they belong to. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

#define UNIT_COUNT ""
#define UNIT_NS "ns"
#define UNIT_BYTES "bytes"

/* The labels, the name and the unit together identify a series. A slot has at most one value of
 * each series. */
struct slot_value {
	const char *labels, *name, *unit;
	/* A level is a gauge, which a slot that lacks it has not measured. Any other value is the
	 * amount that this slot adds, and counts as 0 in a slot that lacks it. */
	bool is_level;
	uint64_t value;
};

struct slot_event {
	const char *labels;
	const char *kind;    /* Lower-case letters and underscores. */
	const char *details; /* In the form of labels. */
	uint64_t time_ns;    /* From the slot's start. */
	uint32_t pid;        /* The process that the event concerns, or 0. */
};

struct slot_values {
	GArray *values, *events;
	GStringChunk *strings;
};

void slot_values_free(struct slot_values *v);
DEFINE_AUTO_FREE(slot_values)

/* These three copy the strings, and allocate *v if it is NULL. slot_values_put() appends a value,
 * whose series the slot must not have yet. slot_values_count() adds to a counter of the whole
 * target. */
void slot_values_put(struct slot_values **v, const struct slot_value *value);
void slot_values_count(struct slot_values **v, const char *name, uint64_t n);
void slot_values_add_event(struct slot_values **v, const struct slot_event *event);

/* The remaining functions accept NULL, for a slot that has no values or events. */
struct slot_values *slot_values_copy(const struct slot_values *v);
uint64_t slot_values_counter(const struct slot_values *v, const char *name);
/* Returns roughly how much memory the values and events take. */
size_t slot_values_bytes(const struct slot_values *v);

static inline size_t slot_n_values(const struct slot_values *v)
{
	return v ? v->values->len : 0;
}

static inline size_t slot_n_events(const struct slot_values *v)
{
	return v ? v->events->len : 0;
}

static inline const struct slot_value *slot_value(const struct slot_values *v, size_t index)
{
	return &g_array_index(v->values, struct slot_value, index);
}

static inline const struct slot_event *slot_event(const struct slot_values *v, size_t index)
{
	return &g_array_index(v->events, struct slot_event, index);
}

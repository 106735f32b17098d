/* One target's slots as time passes: numbers them, shares active time and CPU time out among them,
 * and hands each on, in order, when its last sample is in. It is told every time, and reads no
 * clock.
 */
#pragma once

#include "service/slot/draft.h"

enum activity {
	ACTIVITY_WAITING,
	ACTIVITY_ACTIVE,
	ACTIVITY_PAUSED,
};

/* Takes over the draft's slot and tables. */
typedef void series_fn(void *context, struct draft *draft);

struct series {
	const char *target;
	struct draft_budget *budget;
	series_fn *on_slot;
	void *context;
	uint64_t next_number; /* Of the next slot that is handed on. */
	uint64_t n_opened;    /* Drafts have serials from 1. */
	uint64_t gate;        /* If not 0, drafts from this serial on are held back. */

	GQueue drafts; /* Oldest first. */
	struct draft *open;
	enum activity activity;
	uint64_t activity_ns, cpu_ns; /* Up to when each has been accounted for. */
	uint64_t activity_since_ns;
	double n_cores;          /* How many were busy between the last two readings. */
	uint64_t carried_cpu_ns; /* From a closed draft to the next one. */
};

void series_clear(struct series *s);

/* Opens a draft at that time, for the caller to fill in. None is open. */
struct draft *series_open(struct series *s, uint64_t time_ns);
/* Ends the open draft. It takes samples until the caller releases it. */
struct draft *series_close(struct series *s, uint64_t time_ns);

/* Drops the open draft, which nobody else holds, as if it had never been. */
void series_abandon(struct series *s);
void series_set_gate(struct series *s, uint64_t serial);

/* The draft for a sample of that time, or NULL if there is none at all. */
struct draft *series_draft_at(const struct series *s, uint64_t time_ns);

/* Whether any draft has a frame in that object. */
bool series_refers_to(const struct series *s, const struct object_id *id);

/* From that time on, or from the last call's if that is later. */
void series_set_activity(struct series *s, enum activity activity, uint64_t time_ns);
/* The CPU time that was used from the last call until that time. */
void series_add_cpu(struct series *s, uint64_t cpu_ns, uint64_t time_ns);

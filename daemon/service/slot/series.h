/* A series is the sequence of one target's drafts. It divides the target's active time and CPU time
 * among them. When a draft and all before it have their last samples, it gives the draft a slot
 * number and hands it on, so slots leave in order. All times are passed in as arguments; it reads
 * no clock. */
#pragma once

#include "service/slot/draft.h"

enum activity {
	ACTIVITY_WAITING,
	ACTIVITY_ACTIVE,
	ACTIVITY_PAUSED,
};

/* Receives a finished draft, and takes ownership of its slot and tables. */
typedef void series_fn(void *context, struct draft *draft);

struct series {
	const char *target;
	struct draft_budget *budget;
	series_fn *on_slot;
	void *context;
	uint64_t next_number; /* The number of the next slot to be handed on. */
	uint64_t n_opened;    /* The serial of the newest draft. Serials start at 1. */
	uint64_t gate;        /* If not 0, drafts from this serial on are held back. */

	GQueue drafts; /* Oldest first. */
	struct draft *open;
	enum activity activity;
	/* The times up to which activity and CPU time have been accounted for. */
	uint64_t activity_ns, cpu_ns;
	uint64_t activity_since_ns;
	/* The average number of busy cores between the last two CPU readings. */
	double n_cores;
	uint64_t carried_cpu_ns; /* CPU time to be moved from a closed draft to the next. */
};

void series_clear(struct series *s);

/* Opens a draft that starts at `time_ns`, for the caller to fill in. No draft may be open. */
struct draft *series_open(struct series *s, uint64_t time_ns);
/* Ends the open draft and returns it. It still takes samples until the caller releases it. */
struct draft *series_close(struct series *s, uint64_t time_ns);

/* Discards the open draft without using up a slot number. Nobody else may hold it. */
void series_abandon(struct series *s);
/* Hands on the drafts that are complete. Call it when an instance has got its name. */
void series_hand_on(struct series *s);
/* Holds back the drafts from `serial` on. With 0, lets them go. */
void series_set_gate(struct series *s, uint64_t serial);

/* Returns the draft that covers `time_ns`, or the oldest if the time is before all of them. Returns
 * NULL if there is no draft. */
struct draft *series_draft_at(const struct series *s, uint64_t time_ns);

/* Whether any draft has a frame in that object. */
bool series_refers_to(const struct series *s, const struct object_id *id);

/* Sets the target's activity from `time_ns` on, or from the time of the previous call if that is
 * later. */
void series_set_activity(struct series *s, enum activity activity, uint64_t time_ns);
/* Adds `cpu_ns`, the CPU time that the target used between the previous call and `time_ns`. */
void series_add_cpu(struct series *s, uint64_t cpu_ns, uint64_t time_ns);

/* Builds a profile from the slots of a range, or from the sums that ClickHouse computed for a
 * fleet. Only one pack is in memory at a time. */
#pragma once

#include "query/model/profile.h"
#include "query/read/merged.h"
#include "query/read/source.h"

/* How much of a profile is filled in. A view asks for no more than it needs. */
enum load_depth {
	LOAD_SUMMARIES, /* Only `slots`, `hosts` and totals. Decompresses nothing. */
	LOAD_STACKS,
	LOAD_SHARES,  /* The stacks, and also `shares`. */
	LOAD_HITS,    /* The stacks, and also `hits`. */
	LOAD_SAMPLES, /* The stacks, and also `samples`. */
};

/* Loads the request's range, and its baseline if it has one. Warnings go to the client, and so does
 * the error if it fails. */
int load_profile(GPtrArray *sources, const struct request *request, enum load_depth depth,
		 struct reply *reply, struct profile **ret);

/* Returns a profile that has only its names, for a view that reads the range itself. */
struct profile *load_nothing(GPtrArray *sources, const struct request *request);

/* Like load_profile(), but from ClickHouse's sums. Each slot of the profile then stands for many
 * slots of one host: those of the whole range, or of one time step. There are no hits. */
struct profile *load_merged(const struct merged *m, const struct request *request,
			    enum load_depth depth, struct reply *reply);

/* A slot as it is stored, without the samples that the filter drops. It is valid only during the
 * call of take_slot(). */
struct loaded_slot {
	const struct source *source;
	const char *host;
	const struct slot_tables *tables;
	bool has_new_tables; /* This is the first slot loaded from its pack. */
	const struct slot *slot;
};

struct load_listener {
	void (*take_slot)(void *context, const struct loaded_slot *slot);
	void *context;
	/* Only the listener's slots are wanted, so the profile need not get the samples. That is
	 * quicker, but the listener may get the range several times, and the last one counts. */
	bool is_alone;
};

/* Like load_profile(), but also passes each slot to the listener: source by source, in order of
 * slot numbers. */
int load_profile_and_tell(GPtrArray *sources, const struct request *request, enum load_depth depth,
			  struct reply *reply, const struct load_listener *listener,
			  struct profile **ret);

/* Builds a profile from the slots of a range. One pack is in memory at a time. */
#pragma once

#include "query/model/profile.h"
#include "query/read/merged.h"
#include "query/read/source.h"

enum load_depth {
	LOAD_SUMMARIES, /* Only `slots`, `hosts` and their totals. Inflates nothing. */
	LOAD_STACKS,
	LOAD_HITS,    /* Those, and `hits`. */
	LOAD_SAMPLES, /* Those, and `samples`. */
};

/* Loads the request's range, and its baseline if it has one. Warnings go to the client, and so does
 * the error if it fails. */
int load_profile(GPtrArray *sources, const struct request *request, enum load_depth depth,
		 struct reply *reply, struct profile **ret);

/* The same from ClickHouse. A slot of the profile is then a host's slots, of the whole range or of
 * one step. There are no hits. */
struct profile *load_merged(const struct merged *m, const struct request *request,
			    enum load_depth depth, struct reply *reply);

/* A slot as it is stored, less the samples that the filter drops. Valid during the call. */
struct loaded_slot {
	const struct source *source;
	const char *host;
	const struct slot_tables *tables;
	bool has_new_tables; /* It is the first of its pack. */
	const struct slot *slot;
};

struct load_listener {
	void (*take_slot)(void *context, const struct loaded_slot *slot);
	void *context;
};

/* The same, and the listener gets each slot: source by source, in order of their numbers. */
int load_profile_and_tell(GPtrArray *sources, const struct request *request, enum load_depth depth,
			  struct reply *reply, const struct load_listener *listener,
			  struct profile **ret);

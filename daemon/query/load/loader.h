/* One reading of a query's slots into a profile. load.c decides what is read, and how often. */
#pragma once

#include "query/load/load.h"
#include "query/load/pruner.h"
#include "query/names/sightings.h"

/* They and what an export makes of them must fit in CONFINE_MEMORY_BYTES. */
#define LOADER_MAX_SAMPLES 16000000

/* All of it is borrowed. */
struct loader_plan {
	struct profile *profile;
	struct namer *namer;
	struct sightings *sightings;
	const struct filter *filter;
	enum load_depth depth;
	GPtrArray *sources;                   /* NULL for a fleet's sums. */
	const struct load_listener *listener; /* Or NULL. */
	struct pruner *pruner;                /* Or NULL. */
	size_t max_stacks;
};

struct loader;

struct loader *loader_new(const struct loader_plan *plan);
void loader_free(struct loader *l);
DEFINE_AUTO_FREE(loader)

/* Fails as scan_range() does. */
int loader_add_range(struct loader *l, const struct range *range, struct reply *reply);
void loader_add_merged(struct loader *l, const struct merged *m, const struct merged_part *part);
/* After the last slot of the baseline, and of the range. */
void loader_finish_range(struct loader *l);

/* The stacks outgrew max_stacks. It takes nothing more, and the profile is of no use. */
bool loader_is_full(const struct loader *l);

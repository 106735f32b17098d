/* A loader makes one pass over a query's slots and adds their samples to a profile. load.c decides
 * what is read, and how many passes it takes. */
#pragma once

#include "query/load/load.h"
#include "query/load/pruner.h"
#include "query/names/sightings.h"

/* The samples, and what an export builds from them, must fit in CONFINE_MEMORY_BYTES. */
#define LOADER_MAX_SAMPLES 16000000

/* What a loader reads and where the result goes. The loader borrows all of these pointers. */
struct loader_plan {
	struct profile *profile;
	struct namer *namer;
	struct sightings *sightings;
	const struct request *request;
	const struct filter *filter; /* The request's. */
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

/* Makes the loader read other sources from now on. The request may differ from the plan's only in
 * its range and in which services and targets count. */
void loader_read_from(struct loader *l, GPtrArray *sources, const struct request *request);
/* Adds the slots of a range from the plan's sources. Fails as scan_range() does. */
int loader_add_range(struct loader *l, const struct range *range, struct reply *reply);
/* Adds one part of a fleet's sums: the baseline or the range. */
void loader_add_merged(struct loader *l, const struct merged *m, const struct merged_part *part);
/* Call this after the last slot of the baseline, and again after the last slot of the range. */
void loader_finish_range(struct loader *l);

/* Whether the stacks or the waits have outgrown max_stacks. A full loader accepts no more samples,
 * and its profile is incomplete and must not be shown. */
bool loader_is_full(const struct loader *l);

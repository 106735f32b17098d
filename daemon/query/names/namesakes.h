/* Decides which namesakes (functions with the same key, see lineage.h) are versions of the same
 * function.
 *
 * Two functions that ran in one process, or that are in one build, are never the same function.
 * Every other pair is a candidate if there is enough evidence for it. For native code that is the
 * source file. For interpreted and JIT code it is the kind of name, the first line, the callers,
 * and whether one took over from the other instead of running beside it.
 *
 * The candidates are sorted with the strongest evidence first, and joined greedily into sets. A
 * join is skipped if it would put two functions that are known to differ into one set, or if it
 * would swap the order of two namesakes in their file. With too little evidence, functions stay
 * apart. */
#pragma once

#include "query/names/sightings.h"

struct namesake {
	uint32_t function;
	/* Arrays of uint32_t. For native code, `places` holds the builds that have the function,
	 * and `callers` is empty. For other code they hold the processes that ran it and the frames
	 * that called it. `places` is sorted. */
	GArray *places, *callers;
	bool is_numbered; /* Its key leaves out a serial number in its name. */
	uint32_t leader;  /* The result: an index into the list, the same for all versions. */
};

struct namesake_facts {
	const struct profile *profile;
	const struct sightings *sightings;
	bool has_qualified_names; /* The interpreter puts the class into a method's name. */
	/* Whether the build has code from that source file. */
	bool (*has_file)(void *context, uint32_t build, const char *file);
	void *context;
};

/* Sets `leader` in each entry of the list. All entries must have the same key. */
void namesakes_pair(const struct namesake_facts *facts, struct namesake list[], size_t n);

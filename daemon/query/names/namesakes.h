/* Decides which of a few functions with the same key are versions of one.
 *
 * What ran in one process, or lies in one build, is never the same function. The rest is paired by
 * the evidence, the surest first, and stays apart where there is too little. */
#pragma once

#include "query/names/sightings.h"

struct namesake {
	uint32_t function;
	/* Sorted uint32_t. For native code, its builds and no callers; for other code, its
	 * processes and the frames that called it. */
	GArray *places, *callers;
	uint32_t leader; /* The result: the same index for all versions of a function. */
};

struct namesake_facts {
	const struct profile *profile;
	const struct sightings *sightings;
	bool has_qualified_names; /* The interpreter is one that names a method with its class. */
	/* Whether the build has code from that source file. */
	bool (*has_file)(void *context, uint32_t build, const char *file);
	void *context;
};

void namesakes_pair(const struct namesake_facts *facts, struct namesake list[], size_t n);

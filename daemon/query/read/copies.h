/* Several sources may hold the same slot, as saved files of overlapping ranges do. This chooses the
 * copy that counts: the fullest, and of equals the first. */
#pragma once

#include "query/read/source.h"
#include "query/reply/request.h"

/* `save` puts this note in each slot that it has filtered. */
#define COPIES_FILTERED_NOTE \
	"This range was saved with filters, and has only the samples that passed."

struct copies;

/* Reads the summaries of the range, unless no two sources are of one target. Fails as scan_range()
 * does. */
int copies_find(GPtrArray *sources, const struct range *range, struct reply *reply,
		struct copies **ret);
void copies_free(struct copies *c);
DEFINE_AUTO_FREE(copies)

/* Whether another source has the copy of this slot that counts. */
bool copies_is_spare(const struct copies *c, const struct source *source, uint64_t number);

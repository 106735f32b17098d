/* Finds duplicate slots, so that no sample counts twice. Several sources may hold the same slot, as
 * saved files of overlapping ranges do.
 *
 * A first scan reads only the summaries, and finds the slots that occur more than once. A second
 * scan decodes those slots and chooses the copy that counts. A whole copy beats a filtered one, and
 * that beats a damaged one. Among filtered copies the one with the most samples wins, and in a tie
 * the first. The other copies are called spare, and the loader skips them. */
#pragma once

#include "query/read/source.h"
#include "query/reply/request.h"

/* `save` puts this note in each slot that it has filtered. */
#define COPIES_FILTERED_NOTE \
	"This range was saved with filters, and has only the samples that passed."

struct copies;

/* Finds the spare copies in the range. Reads nothing unless two sources have the same target. Fails
 * as scan_range() does. */
int copies_find(GPtrArray *sources, const struct range *range, struct reply *reply,
		struct copies **ret);
void copies_free(struct copies *c);
DEFINE_AUTO_FREE(copies)

/* Whether this source's copy of the slot is to be skipped, because another source's counts. */
bool copies_is_spare(const struct copies *c, const struct source *source, uint64_t number);

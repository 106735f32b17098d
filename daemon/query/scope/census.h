/* A census lists the sets of labels that one source has in a range, and when the source was
 * recording. It reads only the packs' sums, or their summaries and lists of labels, so it is quick
 * on a long range. The price is that it may include labels that a pack has only just outside the
 * range. */
#pragma once

#include "query/read/source.h"
#include "query/reply/request.h"
#include "query/scope/period.h"

/* One of the source's packs, as far as it is in the range. */
struct census_pack {
	struct period period;
	size_t entry;     /* For source_read(). */
	bool is_unbroken; /* It has no gap, and the target was never paused in it. */
};

struct census_labels {
	char *labels;
	/* The target selects all of this instance. That shows in its having the vital `cpu`, but
	 * holds for its other slots only if they all have the same selector. */
	bool is_whole;
	struct period seen; /* From the first pack that has the labels to the last. */
};

struct census {
	const struct source *source;
	char *host;          /* NULL if the range has no slot. */
	GHashTable *by_text; /* Maps a string of labels to its struct census_labels. */
	/* struct census_labels. Samples that were stored without labels are listed under "". */
	GPtrArray *labels;
	GArray *packs; /* struct census_pack, in order of their starts. */
	uint64_t n_slots;
	struct slot_summary oldest, newest; /* Only their numbers, starts and durations. */
	uint64_t period_ns;                 /* That of the newest slot. */
	uint64_t longest_ns;                /* The duration of the longest slot that was met. */
	bool has_waits;
};

/* If `until_service` is not NULL, the census stops at the first pack that has that service. Files
 * that cannot be read are passed over in silence, since the report's own scan names them. */
struct census *census_take(const struct source *source, const struct range *range,
			   const char *until_service);
void census_free(struct census *c);
DEFINE_AUTO_FREE(census)

/* Calls `visit` for each set of labels among the names of a pack's values, perhaps twice. `has_cpu`
 * is true in one call if the set has the vital `cpu`. Returns the number of sets. */
typedef void census_labels_visitor(void *context, const char *labels, bool has_cpu);
int census_list_labels(const struct pack_sums *names, census_labels_visitor *visit, void *context);

/* Whether the source was recording at any time in the range. It stops at the first such slot. */
bool census_was_active(const struct source *source, const struct range *range);

/* Whether the target selects all of the instance with these labels. */
bool census_is_whole(const struct census *c, const char *labels);
/* Returns the index of the first pack that ends after `wall_ns`, or the number of packs. */
guint census_find_pack(const struct census *c, int64_t wall_ns);

static inline const struct census_pack *census_pack(const struct census *c, guint index)
{
	return &g_array_index(c->packs, struct census_pack, index);
}

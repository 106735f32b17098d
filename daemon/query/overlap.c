#include "query/overlap.h"

#include "query/source.h"
#include "query/wording.h"

/* Numbers start again after a reset, so a slot's time is part of what it is. */
struct identity {
	const char *host, *target; /* Equal strings have one address. */
	uint64_t number;
	int64_t start_wall_ns;
};

void overlap_warn(const struct profile *p, GPtrArray *sources, struct reply *reply)
{
	if (sources->len < 2)
		return;
	struct intern seen = INTERN_INIT(struct identity);
	uint64_t n_repeats = 0;
	const struct source *repeater = NULL;
	for (guint i = 0; i < p->slots->len; i++) {
		const struct profile_slot *slot = profile_slot(p, i);
		const struct source *source = sources->pdata[slot->source];
		struct identity identity = {slot->host, g_intern_string(source_target(source)),
					    slot->summary.number, slot->summary.start_wall_ns};
		uint32_t n_before = seen.n_items;
		if (intern_add(&seen, &identity) < n_before && !n_repeats++)
			repeater = source;
	}
	intern_clear(&seen);
	if (repeater)
		reply_warning(reply, "Counted twice: %s. %s overlaps an earlier source.",
			      wording_count(n_repeats, "slot").text, source_name(repeater));
}

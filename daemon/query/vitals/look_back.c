#include "query/vitals/look_back.h"

#include "query/read/scan.h"

#define MAX_SLOTS 86400
/* This limit is reached first only where slots are not packed. */
#define MAX_FILES 4096
/* So many are always read. A timeline that is followed then knows, in each answer, whether the
 * target has several services. */
#define MIN_SLOTS 60

struct search {
	struct roster *roster;
	uint64_t first_slot; /* The range's. */
	bool is_for_target;
	struct slot_summary after; /* The earliest slot so far. */
};

/* Takes the runs from the last to the first. Returns whether earlier ones may add anything. */
static bool take_sums(struct search *s, const struct pack_sums *sums)
{
	uint64_t oldest_slot = MAX(s->first_slot, MAX_SLOTS) - MAX_SLOTS;
	roster_read_from(s->roster, sums);
	for (guint i = sums->runs->len; i-- > 0;) {
		const struct sums_run *run = sums_run(sums, i);
		struct slot_summary last = sums_last_slot(run);
		if (!look_back_connects(&last, &s->after))
			return false;
		bool is_end = look_back_ends_at(&run->summary);
		roster_gather(s->roster, run);
		roster_carry_earlier_levels(s->roster, MAX(oldest_slot, is_end ? last.number : 0));
		s->after = sums_first_slot(run);
		if (is_end || s->after.number <= oldest_slot)
			return false;
	}
	return !s->is_for_target || !s->roster->target.is_settled ||
	       s->first_slot - s->after.number < MIN_SLOTS;
}

static bool take_entry(struct search *s, const struct source *source, const struct dates *dates,
		       size_t index)
{
	auto_free(pack_sums) stored = NULL;
	if (source_entry(source, index)->last_slot < s->first_slot &&
	    scan_read_sums(source, dates, index, &stored) == 0)
		return take_sums(s, stored);

	auto_free(pack) pack = NULL;
	auto_free(summer) summer = NULL;
	if (scan_read(source, dates, index, &pack) < 0 || summer_new(pack, &summer) < 0)
		return false;
	size_t end = pack_n_slots(pack);
	while (end && pack_summary(pack, end - 1)->number >= s->first_slot)
		end--;
	for (size_t i = 0; i < end;)
		i = summer_add_run(summer, i, end);
	return take_sums(s, summer_sums(summer));
}

void look_back(struct roster *r, const struct source *source, const struct slot_summary *first,
	       bool is_for_target)
{
	auto_free(dates) dates = source_read_dates(source);
	struct search s = {r, first->number, is_for_target, *first};
	size_t end = source_n_entries(source);
	while (end && source_entry(source, end - 1)->first_slot >= first->number)
		end--;
	for (size_t n = 1; n <= MIN(end, MAX_FILES) && take_entry(&s, source, dates, end - n); n++)
		continue;
}

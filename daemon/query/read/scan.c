#include "query/read/scan.h"

#include <inttypes.h>

#include "base/clock.h"
#include "query/reply/wording.h"

#define MAX_FILE_WARNINGS 10
#define MAX_RUNS_LISTED 8

/* The scan of one source. */
struct scan {
	const struct source *source;
	const struct dates *dates;
	struct range range;  /* The request's range, resolved to slot numbers. */
	struct reply *reply; /* NULL in a quiet scan. */
	const struct scan_visitor *visitor;
	GArray *found;   /* Runs of slots, as struct catalog_entry. */
	GArray *redated; /* The runs of found slots whose dates were corrected. */
	double largest_correction_ns;
	struct slot_summary oldest, newest;
	unsigned n_bad_files;
};

static GArray *runs_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct catalog_entry));
}

static struct catalog_entry *run_at(GArray *runs, guint index)
{
	return &g_array_index(runs, struct catalog_entry, index);
}

static void runs_add(GArray *runs, uint64_t first, uint64_t last)
{
	if (runs->len && run_at(runs, runs->len - 1)->last_slot + 1 == first)
		run_at(runs, runs->len - 1)->last_slot = last;
	else
		g_array_append_vals(runs, &(struct catalog_entry){first, last}, 1);
}

/* Returns text such as "slots 3-5, 9". */
static char *runs_text(GArray *runs)
{
	bool is_one = runs->len == 1 && run_at(runs, 0)->first_slot == run_at(runs, 0)->last_slot;
	GString *text = g_string_new(is_one ? "slot " : "slots ");
	for (guint i = 0; i < runs->len; i++) {
		const struct catalog_entry *run = run_at(runs, i);
		if (i >= MAX_RUNS_LISTED && i + 1 < runs->len) {
			g_string_append(text, i == MAX_RUNS_LISTED ? ", ..." : "");
			continue;
		}
		g_string_append_printf(text, "%s%" PRIu64, i ? ", " : "", run->first_slot);
		if (run->last_slot != run->first_slot)
			g_string_append_printf(text, "-%" PRIu64, run->last_slot);
	}
	return g_string_free(text, FALSE);
}

int scan_read(const struct source *source, const struct dates *dates, size_t index,
	      struct pack **ret)
{
	int r = source_read(source, index, ret);
	for (size_t i = 0; r == 0 && i < pack_n_slots(*ret); i++)
		pack_correct_date(*ret, i,
				  dates_correction_ns(dates, pack_summary(*ret, i)->number));
	return r;
}

int scan_read_sums(const struct source *source, const struct dates *dates, size_t index,
		   struct pack_sums **ret)
{
	auto_free(pack_sums) sums = NULL;
	int r = source_read_sums(source, index, &sums);
	if (r < 0)
		return r;
	for (guint i = 0; i < sums->runs->len; i++) {
		struct slot_summary *run = &sums_run(sums, i)->summary;
		int64_t correction_ns = dates_correction_ns(dates, run->number);
		/* A step of the clock that is shorter than half a slot does not end a run. */
		for (guint n = 0; n < dates->stretches->len; n++) {
			uint64_t number = dates_stretch(dates, n)->first_slot;
			if (number - run->number <= run->n_more_slots &&
			    dates_correction_ns(dates, number) != correction_ns)
				return -ENODATA;
		}
		run->start_wall_ns =
			(int64_t)((uint64_t)run->start_wall_ns + (uint64_t)correction_ns);
	}
	*ret = g_steal_pointer(&sums);
	return 0;
}

static int read_entry(const struct scan *s, size_t index, struct pack **ret)
{
	return scan_read(s->source, s->dates, index, ret);
}

/* Returns the first entry that has a slot which ends after `wall_ns`, by binary search. A file that
 * cannot be read is stepped over and counted as later, so that the scan reaches and reports it. */
static size_t find_time(const struct scan *s, int64_t wall_ns)
{
	size_t low = 0, high = source_n_entries(s->source);
	while (low < high) {
		size_t middle = low + (high - low) / 2, probe = middle;
		auto_free(pack) pack = NULL;
		while (probe < high && read_entry(s, probe, &pack) < 0)
			probe++;
		if (pack && pack_n_slots(pack) &&
		    slot_summary_end_ns(pack_summary(pack, pack_n_slots(pack) - 1)) <= wall_ns)
			low = probe + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t first_of_newest(const struct source *source, uint64_t n_slots)
{
	for (size_t i = source_n_entries(source); i-- > 0;) {
		const struct catalog_entry *e = source_entry(source, i);
		if (e->last_slot - e->first_slot >= n_slots - 1)
			return e->last_slot - (n_slots - 1);
		n_slots -= e->last_slot - e->first_slot + 1;
	}
	return 0;
}

static void resolve_range(struct scan *s)
{
	struct range *range = &s->range;
	size_t n_entries = source_n_entries(s->source);
	uint64_t newest = source_entry(s->source, n_entries - 1)->last_slot;
	if (range->kind == RANGE_NEWEST) {
		uint64_t first = first_of_newest(s->source, range->n_newest);
		range->first_slot = MAX(range->first_slot, first);
	} else if (range->kind == RANGE_AFTER && range->first_slot - 1 > newest) {
		range->first_slot = 0; /* The target has been reset. */
	} else if (range->kind == RANGE_TIME) {
		/* If the clock was set back a little, a time occurs twice, so widen the search. */
		int64_t slack_ns = dates_disorder_ns(s->dates);
		size_t first = find_time(s, MAX(range->since_ns, INT64_MIN + slack_ns) - slack_ns);
		size_t last = find_time(s, MIN(range->until_ns, INT64_MAX - slack_ns) + slack_ns);
		range->first_slot =
			first < n_entries ? source_entry(s->source, first)->first_slot : newest;
		if (last < n_entries)
			range->last_slot = source_entry(s->source, last)->last_slot;
	}
}

static bool in_range(const struct range *range, const struct slot_summary *slot)
{
	if (slot->number < range->first_slot || slot->number > range->last_slot)
		return false;
	/* A range that is a single moment takes the slot around it. */
	return range->kind != RANGE_TIME ||
	       (slot_summary_end_ns(slot) > range->since_ns &&
		(slot->start_wall_ns < range->until_ns || slot->start_wall_ns <= range->since_ns));
}

/* The slots from `first` to `last` must have the same correction. */
static void note_found(struct scan *s, const struct slot_summary *first,
		       const struct slot_summary *last)
{
	if (!s->found->len)
		s->oldest = *first;
	s->newest = *last;
	runs_add(s->found, first->number, last->number);
	double correction_ns = (double)dates_correction_ns(s->dates, first->number);
	if (correction_ns != 0)
		runs_add(s->redated, first->number, last->number);
	s->largest_correction_ns = MAX(s->largest_correction_ns, ABS(correction_ns));
}

/* Returns whether the visitor has made do with the entry's sums. */
static bool scan_sums(struct scan *s, size_t index)
{
	auto_free(pack_sums) sums = NULL;
	if (!s->visitor->visit_sums || s->range.moment ||
	    scan_read_sums(s->source, s->dates, index, &sums) < 0)
		return false;
	for (guint i = 0; i < sums->runs->len; i++) {
		struct slot_summary first = sums_first_slot(sums_run(sums, i));
		struct slot_summary last = sums_last_slot(sums_run(sums, i));
		if (!in_range(&s->range, &first) || !in_range(&s->range, &last))
			return false;
	}
	if (!s->visitor->visit_sums(s->visitor->context, sums, s->source))
		return false;
	for (guint i = 0; i < sums->runs->len; i++) {
		struct slot_summary first = sums_first_slot(sums_run(sums, i));
		struct slot_summary last = sums_last_slot(sums_run(sums, i));
		note_found(s, &first, &last);
	}
	return true;
}

static int scan_entry(struct scan *s, size_t index)
{
	if (scan_sums(s, index))
		return 0;
	auto_free(pack) pack = NULL;
	int r = read_entry(s, index, &pack);
	if (r < 0)
		return r;

	size_t first = 0, end = pack_n_slots(pack);
	while (first < end && !in_range(&s->range, pack_summary(pack, first)))
		first++;
	while (first < end && !in_range(&s->range, pack_summary(pack, end - 1)))
		end--;
	if (first == end)
		return 0;
	if (s->range.moment == MOMENT_INSTANT)
		end = first + 1;
	if (!s->range.n_around &&
	    (r = s->visitor->visit(s->visitor->context, s->source, pack, first, end)) < 0)
		return r;

	for (size_t i = first; i < end; i++)
		note_found(s, pack_summary(pack, i), pack_summary(pack, i));
	return 0;
}

static void scan_source(struct scan *s)
{
	size_t first = 0, end = source_n_entries(s->source);
	while (first < end && source_entry(s->source, first)->last_slot < s->range.first_slot)
		first++;
	while (first < end && source_entry(s->source, end - 1)->first_slot > s->range.last_slot)
		end--;

	for (size_t i = first; i < end; i++) {
		if (s->range.moment == MOMENT_INSTANT && s->found->len)
			break;
		if (s->reply)
			reply_progress(s->reply, "Reading slots", i - first, end - first);
		int r = scan_entry(s, i);
		if (s->visitor->is_done && *s->visitor->is_done)
			break;
		/* A file that retention has deleted meanwhile is missing, not damaged. */
		if (s->reply && r < 0 && r != -ENOENT && s->n_bad_files++ < MAX_FILE_WARNINGS) {
			g_autofree char *name = source_entry_name(s->source, i);
			reply_warning(s->reply, "%s %s.", name, source_strerror(r));
		}
	}
	if (s->n_bad_files > MAX_FILE_WARNINGS)
		reply_warning(s->reply, "%u more files in %s cannot be read.",
			      s->n_bad_files - MAX_FILE_WARNINGS, source_name(s->source));
}

/* With n_around, the first scan has only found the range. This one visits it, widened. */
static void scan_around(struct scan *s)
{
	uint64_t n = s->range.n_around;
	s->range = (struct range){.kind = RANGE_ALL,
				  .first_slot = MAX(s->oldest.number, n) - n,
				  .last_slot = s->newest.number + n};
	g_array_set_size(s->found, 0);
	g_array_set_size(s->redated, 0);
	scan_source(s);
}

static void warn_of_missing_slots(const struct scan *s, const char *owner)
{
	g_autoptr(GArray) missing = runs_new();
	bool by_number = s->range.kind == RANGE_SLOTS;
	uint64_t next = by_number ? s->range.first_slot : s->oldest.number;
	for (guint i = 0; i < s->found->len; i++) {
		if (run_at(s->found, i)->first_slot > next)
			runs_add(missing, next, run_at(s->found, i)->first_slot - 1);
		next = run_at(s->found, i)->last_slot + 1;
	}
	if (by_number && s->range.last_slot != RANGE_OPEN_END && next <= s->range.last_slot)
		runs_add(missing, next, s->range.last_slot);
	if (missing->len) {
		g_autofree char *list = runs_text(missing);
		reply_warning(s->reply, "Missing from %s: %s.", owner, list);
	}
}

static void warn_of_missing_time(const struct scan *s, const char *owner)
{
	const struct range *range = &s->range;
	double early_ns = (double)s->oldest.start_wall_ns - (double)range->since_ns;
	double late_ns = (double)range->until_ns - (double)slot_summary_end_ns(&s->newest);
	if (range->since_ns != INT64_MIN && early_ns > (double)s->oldest.duration_ns)
		reply_warning(s->reply, "Missing from %s: the %s before slot %" PRIu64 ".", owner,
			      wording_duration(early_ns).text, s->oldest.number);
	/* The slot that is being recorded is not missing. */
	if (range->until_ns != INT64_MAX && late_ns > 2 * (double)s->newest.duration_ns)
		reply_warning(s->reply, "Missing from %s: the %s after slot %" PRIu64 ".", owner,
			      wording_duration(late_ns).text, s->newest.number);
}

static void warn_of_false_dates(const struct scan *s, const char *owner)
{
	g_autofree char *list = runs_text(s->redated);
	reply_warning(
		s->reply,
		"The clock was off by %s for %s of %s. Times follow the clock as it is set now.",
		wording_duration(s->largest_correction_ns).text, list, owner);
}

/* Appends a sentence on the slots that are nearest to a moment which has none. */
static void describe_nearest(const struct scan *s, GString *text)
{
	struct slot_summary before = {0}, after = {0};
	size_t at = find_time(s, s->range.since_ns);
	for (size_t i = MAX(at, 1) - 1; i <= at && i < source_n_entries(s->source); i++) {
		auto_free(pack) pack = NULL;
		if (read_entry(s, i, &pack) < 0)
			continue;
		for (size_t k = 0; k < pack_n_slots(pack) && !after.duration_ns; k++) {
			const struct slot_summary *slot = pack_summary(pack, k);
			*(slot_summary_end_ns(slot) <= s->range.since_ns ? &before : &after) =
				*slot;
		}
	}
	if (!before.duration_ns && !after.duration_ns)
		return;
	bool has_both = before.duration_ns && after.duration_ns;
	g_string_append(text, has_both ? " The nearest are" : " The nearest is");
	double since_ns = (double)s->range.since_ns;
	if (before.duration_ns)
		g_string_append_printf(
			text, " slot %" PRIu64 ", which ended %s earlier%s", before.number,
			wording_duration(since_ns - (double)slot_summary_end_ns(&before)).text,
			has_both ? ", and" : "");
	if (after.duration_ns)
		g_string_append_printf(
			text, " slot %" PRIu64 ", which began %s later", after.number,
			wording_duration((double)after.start_wall_ns - since_ns).text);
	g_string_append_c(text, '.');
}

/* Appends a sentence such as "web has slots 0-20." to `text`. */
static void describe_holdings(const struct scan *s, const char *owner, GString *text)
{
	const struct source *source = s->source;
	g_autoptr(GArray) runs = runs_new();
	size_t n_entries = source_n_entries(source);
	for (size_t i = 0; i < n_entries; i++)
		runs_add(runs, source_entry(source, i)->first_slot,
			 source_entry(source, i)->last_slot);
	g_autofree char *list = runs_text(runs);
	g_string_append_printf(text, " %s has %s", owner, list);

	auto_free(pack) pack = NULL;
	if (s->range.kind == RANGE_TIME && read_entry(s, n_entries - 1, &pack) == 0 &&
	    pack_n_slots(pack)) {
		double age_ns =
			(double)clock_ns(CLOCK_REALTIME) -
			(double)slot_summary_end_ns(pack_summary(pack, pack_n_slots(pack) - 1));
		if (age_ns > 0)
			g_string_append_printf(text, ", the newest from %s ago",
					       wording_duration(age_ns).text);
	}
	g_string_append_c(text, '.');
	if (s->range.kind == RANGE_TIME && s->range.moment)
		describe_nearest(s, text);
}

void scan_quietly(const struct source *source, const struct range *range,
		  const struct scan_visitor *visitor)
{
	auto_free(dates) dates = source_read_dates(source);
	g_autoptr(GArray) found = runs_new();
	g_autoptr(GArray) redated = runs_new();
	struct scan s = {.source = source,
			 .dates = dates,
			 .range = *range,
			 .visitor = visitor,
			 .found = found,
			 .redated = redated};
	resolve_range(&s);
	scan_source(&s);
	if (range->n_around && found->len)
		scan_around(&s);
}

/* Looks for the range's first or last slot in one entry. */
static bool find_end_in(const struct scan *s, size_t index, bool is_last, struct slot_summary *ret)
{
	const struct catalog_entry *entry = source_entry(s->source, index);
	auto_free(pack) pack = NULL;
	if (entry->last_slot < s->range.first_slot || entry->first_slot > s->range.last_slot ||
	    read_entry(s, index, &pack) < 0)
		return false;
	for (size_t i = 0, n = pack_n_slots(pack); i < n; i++) {
		*ret = *pack_summary(pack, is_last ? n - 1 - i : i);
		if (in_range(&s->range, ret))
			return true;
	}
	return false;
}

bool scan_find_ends(const struct source *source, const struct range *range,
		    struct slot_summary *ret_first, struct slot_summary *ret_last)
{
	auto_free(dates) dates = source_read_dates(source);
	struct scan s = {.source = source, .dates = dates, .range = *range};
	resolve_range(&s);
	size_t first = 0, end = source_n_entries(source);
	while (first < end && !find_end_in(&s, first, false, ret_first))
		first++;
	while (first < end && !find_end_in(&s, end - 1, true, ret_last))
		end--;
	return first < end;
}

int scan_range(GPtrArray *sources, const struct range *range, struct reply *reply,
	       const struct scan_visitor *visitor)
{
	g_autoptr(GString) absent = g_string_new(NULL);
	bool has_namesakes =
		sources->len > 1 && sources_count_targets(sources, true) < sources->len;
	bool found_any = false, met_bad_files = false;
	for (guint i = 0; i < sources->len; i++) {
		g_autoptr(GArray) found = runs_new();
		g_autoptr(GArray) redated = runs_new();
		auto_free(dates) dates = source_read_dates(sources->pdata[i]);
		struct scan s = {.source = sources->pdata[i],
				 .dates = dates,
				 .range = *range,
				 .reply = reply,
				 .visitor = visitor,
				 .found = found,
				 .redated = redated};
		resolve_range(&s);
		scan_source(&s);
		if (range->n_around && found->len)
			scan_around(&s);
		found_any |= found->len > 0;
		met_bad_files |= s.n_bad_files > 0;

		const char *owner = (has_namesakes ? source_name : source_target)(s.source);
		if (range->kind == RANGE_AFTER)
			continue;
		if (redated->len)
			warn_of_false_dates(&s, owner);
		if (!found->len) {
			describe_holdings(&s, owner, absent);
			continue;
		}
		warn_of_missing_slots(&s, owner);
		if (s.range.kind == RANGE_TIME && range->moment != MOMENT_INSTANT &&
		    !range->is_derived)
			warn_of_missing_time(&s, owner);
	}

	if (absent->len && !found_any)
		return reply_fail(reply, "NoSuchSlots", "%s holds no %sslots.%s",
				  range->is_baseline ? "The baseline" : "That range",
				  met_bad_files ? "readable " : "", absent->str);
	if (absent->len)
		reply_warning(reply, "Some sources have nothing in that range.%s", absent->str);
	return 0;
}

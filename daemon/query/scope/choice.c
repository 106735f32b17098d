#include "query/scope/choice.h"

#include "query/read/scan.h"
#include "query/scope/narrow.h"
#include "query/scope/overlap.h"
#include "query/scope/subject.h"
#include "query/scope/wanted.h"

/* A target is still recording if its newest slot is at most this many slots older than any. */
#define LIVE_SLOTS 2
/* In a range of more slots than this, a pack is judged as a whole where that is possible. */
#define MANY_SLOTS 4000

GPtrArray *choice_take_censuses(GPtrArray *sources, const struct range *range,
				const char *until_service)
{
	GPtrArray *censuses = g_ptr_array_new_with_free_func((GDestroyNotify)census_free);
	for (guint i = 0; i < sources->len; i++)
		g_ptr_array_add(censuses, census_take(sources->pdata[i], range, until_service));
	return censuses;
}

static guint count_labels(const struct census *c, const struct filter *filter, bool only_whole)
{
	guint n = 0;
	for (guint i = 0; i < c->labels->len; i++) {
		const struct census_labels *l = c->labels->pdata[i];
		n += (l->is_whole || !only_whole) && wanted_labels(filter, l->labels);
	}
	return n;
}

#define MORE_FIRST(a, b) (((a) < (b)) - ((a) > (b)))

/* The widest target comes first, so that the others often add nothing. For one service it is the
 * target that records the most detail, which is why it was enabled beside the host. */
static int compare_ranks(const void *left, const void *right, void *request)
{
	const struct census *a = *(struct census *const *)left, *b = *(struct census *const *)right;
	const struct filter *f = &((const struct request *)request)->filter;
	int by_waits = MORE_FIRST(a->has_waits, b->has_waits);
	int by_frequency = MORE_FIRST(b->period_ns, a->period_ns);
	return MORE_FIRST(count_labels(a, f, true), count_labels(b, f, true))
		       ?: MORE_FIRST(count_labels(a, f, false), count_labels(b, f, false))
		       ?: MORE_FIRST(a->n_slots > 0, b->n_slots > 0)
		       ?: (filter_picks_services(f) ? by_waits ?: by_frequency : 0)
		       ?: MORE_FIRST(a->n_slots, b->n_slots)
		       ?: strcmp(source_target(a->source), source_target(b->source));
}

static double end_of(const struct census *c)
{
	return c->n_slots ? (double)slot_summary_end_ns(&c->newest) : -1e30;
}

static bool is_live(const struct census *c, GPtrArray *censuses)
{
	for (guint i = 0; i < censuses->len; i++)
		if (end_of(censuses->pdata[i]) - end_of(c) >
		    (LIVE_SLOTS + 0.5) * (double)c->newest.duration_ns)
			return false;
	return c->n_slots;
}

/* Returns the census of the target whose slot numbers the range is in, or NULL if none has any. */
static const struct census *find_lead(GPtrArray *ranked, const struct request *request)
{
	const char *named = request_option(request, "slots-of");
	for (guint i = 0; named && i < ranked->len; i++)
		if (g_str_equal(source_target(((struct census *)ranked->pdata[i])->source), named))
			return ranked->pdata[i];
	for (guint i = 0; i < ranked->len; i++) {
		const struct census *c = ranked->pdata[i];
		if (request->range.kind == RANGE_NEWEST ? is_live(c, ranked) : c->n_slots > 0)
			return c;
	}
	return NULL;
}

/* Returns the time that the lead's slots cover. If the lead is younger than the newest slots that
 * were asked for, the time may reach further back. */
static struct range time_of(const struct census *lead, const struct range *range,
			    bool may_reach_back)
{
	const struct slot_summary *first = &lead->oldest, *last = &lead->newest;
	double since_ns = (double)first->start_wall_ns + (double)first->duration_ns / 2;
	if (may_reach_back && range->kind == RANGE_NEWEST && lead->n_slots < range->n_newest)
		since_ns -= (double)(range->n_newest - lead->n_slots) * (double)last->duration_ns;
	return (struct range){
		.kind = RANGE_TIME,
		.is_derived = true,
		.last_slot = RANGE_OPEN_END,
		.since_ns = (int64_t)CLAMP(since_ns, -9e18, 9e18),
		.until_ns = (int64_t)((uint64_t)last->start_wall_ns + last->duration_ns / 2)};
}

struct trial {
	const struct request *request;
	bool counts;
	struct period period;
	const struct source *source;
	bool is_mixed;
};

static void judge_pack_labels(void *trial, const char *labels, bool has_cpu)
{
	struct trial *t = trial;
	t->is_mixed |= wanted_labels(&t->request->filter, labels) &&
		       overlap_judge_period(t->request->overlap, t->source, t->period, labels) !=
			       SHARE_NONE;
}

static bool is_covered(void *trial, const struct pack_sums *sums, const struct source *source)
{
	struct trial *t = trial;
	struct slot_summary last = sums_last_slot(sums_run(sums, sums->runs->len - 1));
	t->period = (struct period){sums_run(sums, 0)->summary.start_wall_ns,
				    slot_summary_end_ns(&last)};
	t->is_mixed = false;
	return census_list_labels(sums, judge_pack_labels, t) && !t->is_mixed;
}

static int try_pack(void *trial, const struct source *source, struct pack *pack, size_t first,
		    size_t end)
{
	struct trial *t = trial;
	pack_select(pack, wanted_by_filter, (void *)&t->request->filter);
	for (size_t i = first; i < end && !t->counts; i++) {
		struct slot_summary s = *pack_summary(pack, i);
		auto_free(slot_values) values = NULL;
		/* A damaged pack counts, so that the report names it. */
		t->counts = pack_values(pack, i, &values) < 0 ||
			    (narrow_slot(t->request, source, &s, values) != NARROW_COVERED &&
			     (s.n_samples || s.cpu_ns || s.runnable_ns || s.blocked_ns ||
			      slot_n_events(values)));
	}
	return 0;
}

/* Whether any sample or event of the source counts. */
static bool adds_anything(const struct census *c, const struct request *request)
{
	struct trial t = {request, .source = c->source};
	if (count_labels(c, &request->filter, false))
		scan_quietly(c->source, &request->range,
			     &(struct scan_visitor){try_pack, &t,
						    c->n_slots > MANY_SLOTS ? is_covered : NULL,
						    &t.counts});
	return t.counts;
}

/* Moves the sources of `kept`, an array of censuses, to the front, and frees the others. */
static void keep_sources(struct subject *s, GPtrArray *kept)
{
	for (guint i = 0; i < kept->len; i++) {
		guint at;
		g_ptr_array_find(s->sources, ((struct census *)kept->pdata[i])->source, &at);
		g_ptr_array_insert(s->sources, (int)i, g_ptr_array_steal_index(s->sources, at));
	}
	for (guint i = kept->len; i < s->sources->len; i++)
		overlap_remove(s->request.overlap, s->sources->pdata[i]);
	for (guint i = 0; i < s->waiting->len; i++)
		overlap_remove(s->request.overlap, s->waiting->pdata[i]);
	g_ptr_array_set_size(s->sources, (int)kept->len);
}

static void keep_target(struct subject *s, const struct census *lead)
{
	g_autofree char *target = g_strdup(source_target(lead->source));
	for (guint i = s->sources->len; i-- > 0;)
		if (!g_str_equal(source_target(s->sources->pdata[i]), target))
			g_ptr_array_remove_index(s->sources, i);
}

static int fail_for_several(const char *targets, bool has_services, struct reply *reply)
{
	return reply_fail(reply, "Failed", "Several targets have history. Name one: %s.%s", targets,
			  has_services ? " Or name a service: profctl services lists them." : "");
}

static struct overlap *overlap_of(GPtrArray *ranked, const struct request *request)
{
	struct overlap *o = overlap_new(&request->filter);
	for (guint i = 0; i < ranked->len; i++)
		overlap_add(o, ranked->pdata[i]);
	g_ptr_array_set_free_func(ranked, NULL);
	return o;
}

static GPtrArray *rank(GPtrArray *sources, struct request *request)
{
	GPtrArray *censuses = choice_take_censuses(sources, &request->range, NULL);
	g_ptr_array_sort_with_data(censuses, compare_ranks, request);
	return censuses;
}

/* Sets aside the source of a census that is not kept, if its waits would otherwise go unseen. */
static void keep_for_waits(struct subject *s, const struct census *c)
{
	guint at;
	if (c->has_waits && count_labels(c, &s->request.filter, false) &&
	    g_ptr_array_find(s->sources, c->source, &at))
		g_ptr_array_add(s->waiting, g_ptr_array_steal_index(s->sources, at));
	s->waiting_range = s->request.range;
}

/* Drops the targets that add nothing. If one is left, the range is as it was asked for again. */
static void drop_spare_targets(struct subject *s, GPtrArray *ranked, const char *lead,
			       const struct range *asked)
{
	g_autoptr(GHashTable) targets = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < ranked->len; i++) {
		const struct census *c = ranked->pdata[i];
		if (adds_anything(c, &s->request))
			g_hash_table_add(targets, (char *)source_target(c->source));
	}
	if (!g_hash_table_size(targets) || asked->kind == RANGE_AFTER)
		g_hash_table_add(targets, (char *)lead);

	g_autoptr(GPtrArray) kept = g_ptr_array_new();
	for (guint i = 0; i < ranked->len; i++) {
		const char *target = source_target(((struct census *)ranked->pdata[i])->source);
		if (g_hash_table_contains(targets, target))
			g_ptr_array_insert(kept, g_str_equal(target, lead) ? 0 : -1,
					   ranked->pdata[i]);
		else if (!((struct census *)ranked->pdata[0])->has_waits)
			keep_for_waits(s, ranked->pdata[i]);
	}
	s->request.has_lead = g_hash_table_size(targets) > 1;
	if (!s->request.has_lead && g_hash_table_contains(targets, lead))
		s->request.range = *asked;
	s->request.lead_first_slot = ((struct census *)kept->pdata[0])->oldest.number;
	s->request.lead_last_slot = ((struct census *)kept->pdata[0])->newest.number;
	keep_sources(s, kept);
	if (!s->request.has_lead)
		g_clear_pointer(&s->request.overlap, overlap_free);
}

int choice_make(struct subject *s, enum reach reach, struct reply *reply)
{
	struct request *request = &s->request;
	bool is_named = request->filter.service || request->filter.instance;
	if (sources_count_targets(s->sources, false) < 2 || reach == REACH_EACH)
		return 0;
	g_autofree char *targets = sources_list_targets(s->sources, !is_named);
	bool are_in_roots = sources_count_targets(s->sources, true) > 1;
	if (reach == REACH_TARGET)
		return are_in_roots ? fail_for_several(targets, false, reply) : 0;

	g_autoptr(GPtrArray) ranked = rank(s->sources, request);
	/* Files and folders that were named one by one are all read, each by its own numbers. */
	if (!are_in_roots) {
		request->overlap = overlap_of(ranked, request);
		return 0;
	}

	request->is_one_of_many = true;
	const struct range asked = request->range;
	const struct census *lead = find_lead(ranked, request);
	bool has_services = false;
	for (guint i = 0; i < ranked->len; i++)
		has_services |= count_labels(ranked->pdata[i], &(struct filter){0}, true) > 0;
	bool needs_one = reach == REACH_ONE && !filter_picks_services(&request->filter);
	if (needs_one && !has_services)
		return fail_for_several(targets, false, reply);
	/* Slot numbers mean nothing in another target. With no slots at all, the scan says so. */
	bool has_baseline = request->has_baseline && request->baseline.kind == RANGE_SLOTS;
	bool by_number = asked.kind == RANGE_SLOTS || has_baseline;
	if (by_number && !is_named && lead)
		reply_warning(reply, "Each target numbers its own slots. These are those of %s.",
			      source_target(lead->source));
	if (!lead || !lead->n_slots || (by_number && is_named) || (has_baseline && !needs_one)) {
		if (lead || asked.kind == RANGE_AFTER)
			keep_target(s, lead ?: ranked->pdata[0]);
		return 0;
	}

	g_autofree char *lead_target = g_strdup(source_target(lead->source));
	if (asked.kind != RANGE_TIME && asked.kind != RANGE_ALL) {
		request->range = time_of(lead, &asked, !needs_one);
		g_ptr_array_unref(ranked);
		ranked = rank(s->sources, request);
	}
	request->overlap = overlap_of(ranked, request);
	drop_spare_targets(s, ranked, lead_target, &asked);
	bool is_lead_gone = !g_str_equal(source_target(s->sources->pdata[0]), lead_target);
	return needs_one && (request->has_lead || (has_baseline && is_lead_gone))
		       ? fail_for_several(targets, true, reply)
		       : 0;
}

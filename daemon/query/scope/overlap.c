#include "query/scope/overlap.h"

#include "query/read/scan.h"
#include "query/scope/wanted.h"

/* Two slots were watching for equally long if they differ by less than this part of a slot. */
#define WATCH_TOLERANCE 20
/* A target that selects all of an instance sees as much of it as any other, but for chance. If it
 * has less than half, with this many periods to spare, it must have missed the instance then. That
 * is likelier before it first had the instance, and after it last did. */
#define CHANCE_PERIODS 10
#define CHANCE_PERIODS_OUTSIDE 4
#define EDGE_NS (10 * 1000 * 1000)

/* One source, with the slot of it that was looked at last. */
struct member {
	struct census *census;
	const struct filter *filter;
	guint rank;
	struct dates *dates;
	struct pack *pack;
	guint pack_index; /* In the census. */
	size_t index;     /* In the pack. */
	/* These are read when they are first needed. The tallies point into the values. */
	struct slot_values *values;
	GArray *tallies;
	struct slot *slot;
};

struct overlap {
	const struct filter *filter;
	bool measures_waits;
	GPtrArray *members;
	/* The slot that was judged last, and what does not count in it. `left_out` maps labels to
	 * a set of thread ids, or to NULL for all threads. */
	const struct source *source;
	uint64_t number;
	GHashTable *left_out;
};

static void forget_slot(struct member *m)
{
	g_clear_pointer(&m->tallies, g_array_unref);
	g_clear_pointer(&m->values, slot_values_free);
	g_clear_pointer(&m->slot, slot_free);
}

static void member_free(void *member)
{
	struct member *m = member;
	forget_slot(m);
	pack_free(m->pack);
	dates_free(m->dates);
	census_free(m->census);
	g_free(m);
}

static void free_threads(void *threads)
{
	if (threads)
		g_hash_table_unref(threads);
}

struct overlap *overlap_new(const struct filter *filter)
{
	struct overlap *o = g_new(struct overlap, 1);
	*o = (struct overlap){
		filter, measure_counts(filter->measure, SAMPLE_WAIT),
		g_ptr_array_new_with_free_func(member_free),
		.left_out = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_threads)};
	return o;
}

void overlap_free(struct overlap *o)
{
	if (!o)
		return;
	g_ptr_array_unref(o->members);
	g_hash_table_unref(o->left_out);
	g_free(o);
}

void overlap_add(struct overlap *o, struct census *census)
{
	struct member *m = g_new(struct member, 1);
	*m = (struct member){census, o->filter, o->members->len, source_read_dates(census->source)};
	g_ptr_array_add(o->members, m);
}

static struct member *member_of(const struct overlap *o, const struct source *source)
{
	for (guint i = 0; i < o->members->len; i++)
		if (((struct member *)o->members->pdata[i])->census->source == source)
			return o->members->pdata[i];
	return NULL;
}

void overlap_remove(struct overlap *o, const struct source *source)
{
	g_ptr_array_remove(o->members, member_of(o, source));
	o->source = NULL;
}

/* Copies of one target's slots are the business of query/read/copies.h. */
static bool are_rivals(const struct member *a, const struct member *b)
{
	return a->census->host && g_strcmp0(a->census->host, b->census->host) == 0 &&
	       !g_str_equal(source_target(a->census->source), source_target(b->census->source));
}

static bool holds(const struct slot_summary *s, int64_t wall_ns)
{
	return s->start_wall_ns <= wall_ns && wall_ns < slot_summary_end_ns(s);
}

/* Moves to the member's slot at the middle of `like`, and returns its summary or NULL. */
static const struct slot_summary *seek(struct member *m, const struct slot_summary *like)
{
	int64_t wall_ns = (int64_t)((uint64_t)like->start_wall_ns + like->duration_ns / 2);
	if (m->pack && holds(pack_summary(m->pack, m->index), wall_ns))
		return pack_summary(m->pack, m->index);
	guint at = census_find_pack(m->census, wall_ns);
	if (at == m->census->packs->len || census_pack(m->census, at)->period.start_ns > wall_ns)
		return NULL;
	forget_slot(m);
	if (!m->pack || m->pack_index != at) {
		g_clear_pointer(&m->pack, pack_free);
		m->pack_index = at;
		m->index = 0;
		if (scan_read(m->census->source, m->dates, census_pack(m->census, at)->entry,
			      &m->pack) < 0)
			return NULL;
		pack_select(m->pack, wanted_by_filter, (void *)m->filter);
	}
	size_t n = pack_n_slots(m->pack);
	for (size_t i = 0; i < n; i++, m->index = (m->index + 1) % n)
		if (holds(pack_summary(m->pack, m->index), wall_ns))
			return pack_summary(m->pack, m->index);
	return NULL;
}

/* Returns the tally of the labels in the member's current slot, or NULL. */
static const struct tally *current_tally(struct member *m, const char *labels)
{
	if (!m->tallies && pack_values(m->pack, m->index, &m->values) < 0)
		return NULL;
	m->tallies = m->tallies ?: tallies_of(pack_summary(m->pack, m->index), m->values);
	return tallies_find(m->tallies, labels);
}

/* Calls `visit` for each sample of the labels in the member's current slot. */
static void visit_samples(struct member *m, const char *labels,
			  void (*visit)(void *, const struct slot_tables *,
					const struct slot_sample *),
			  void *context)
{
	const struct slot_tables *t;
	if (pack_tables(m->pack, &t) < 0 ||
	    (!m->slot && pack_slot(m->pack, m->index, &m->slot) < 0))
		return;
	for (guint i = 0; i < m->slot->samples->len; i++) {
		const struct slot_sample *s =
			&g_array_index(m->slot->samples, struct slot_sample, i);
		if (g_str_equal(slot_string(t, slot_thread(t, s->thread)->labels), labels))
			visit(context, t, s);
	}
}

/* A target that is waiting for a process misses nothing, so only a pause counts against it. */
static uint64_t watched_ns(const struct slot_summary *s)
{
	return s->duration_ns - MIN(s->paused_ns, s->duration_ns);
}

static bool watched_longer(uint64_t a_ns, uint64_t b_ns)
{
	return a_ns - a_ns / WATCH_TOLERANCE > b_ns;
}

/* Applies the first two rules. The result is positive if `a` is better, and 0 in a tie. */
static int compare_slots(const struct overlap *o, const struct slot_summary *a,
			 const struct slot_summary *b)
{
	if (watched_longer(watched_ns(a), watched_ns(b)) ||
	    watched_longer(watched_ns(b), watched_ns(a)))
		return watched_ns(a) > watched_ns(b) ? 1 : -1;
	return o->measures_waits ? (a->wait_period_ns > 0) - (b->wait_period_ns > 0) : 0;
}

/* Applies the other rules, and returns whether `a` is better. */
static bool wins_tie(const struct member *a, uint64_t a_period_ns, const struct member *b,
		     uint64_t b_period_ns, const char *labels)
{
	bool is_whole = census_is_whole(a->census, labels);
	if (is_whole != census_is_whole(b->census, labels))
		return is_whole;
	if (!is_whole && a_period_ns != b_period_ns)
		return a_period_ns < b_period_ns;
	return a->rank < b->rank;
}

/* Returns the rival's slot if it is better than `slot` for these labels, and otherwise NULL. */
static const struct slot_summary *better_slot(const struct overlap *o, struct member *rival,
					      const struct member *me,
					      const struct slot_summary *slot, const char *labels)
{
	if (!are_rivals(me, rival) || !g_hash_table_contains(rival->census->by_text, labels))
		return NULL;
	/* The usual case, in which the rival's files need not be read. */
	if (!watched_longer(rival->census->longest_ns, watched_ns(slot)) &&
	    (slot->wait_period_ns || !o->measures_waits) && census_is_whole(me->census, labels) &&
	    wins_tie(me, 0, rival, 0, labels))
		return NULL;
	const struct slot_summary *theirs = seek(rival, slot);
	int order = theirs ? compare_slots(o, theirs, slot) : -1;
	return order > 0 || (!order &&
			     wins_tie(rival, theirs->period_ns, me, slot->period_ns, labels))
		       ? theirs
		       : NULL;
}

static void *thread_key(const struct slot_tables *t, const struct slot_sample *s)
{
	return GUINT_TO_POINTER(slot_thread(t, s->thread)->tid);
}

static void note_thread(void *threads, const struct slot_tables *t, const struct slot_sample *s)
{
	g_hash_table_add(threads, thread_key(t, s));
}

/* What is left of a tally without the threads that count elsewhere. */
struct remainder {
	GHashTable *taken;
	struct tally tally;
	bool lost_any;
};

static void add_unless_taken(void *remainder, const struct slot_tables *t,
			     const struct slot_sample *s)
{
	struct remainder *r = remainder;
	if (g_hash_table_contains(r->taken, thread_key(t, s)))
		r->lost_any = true;
	else
		tally_add_sample(&r->tally, t, s);
}

static enum share leave_out(struct overlap *o, const char *labels, GHashTable *threads)
{
	g_hash_table_insert(o->left_out, g_strdup(labels), threads);
	return threads ? SHARE_SOME : SHARE_NONE;
}

/* Whether the rival's slot has all that the tally has, as far as sampling can tell. */
static bool has_all(const struct member *rival, const struct slot_summary *better,
		    const struct tally *theirs, const struct slot_summary *slot,
		    const struct tally *mine)
{
	const struct census_labels *l = g_hash_table_lookup(rival->census->by_text, mine->labels);
	bool is_outside = slot_summary_end_ns(better) <= l->seen.start_ns ||
			  better->start_wall_ns >= l->seen.end_ns;
	double chance_ns = (is_outside ? CHANCE_PERIODS_OUTSIDE : CHANCE_PERIODS) *
			   (double)MAX(better->period_ns, slot->period_ns);
	double their_ns = theirs ? (double)theirs->n_samples * (double)better->period_ns : 0;
	return l->is_whole && (better->active_ns || !tally_has_samples(mine)) &&
	       (double)mine->n_samples * (double)slot->period_ns <= 2 * their_ns + chance_ns;
}

enum share overlap_judge(struct overlap *o, const struct source *source,
			 const struct slot_summary *slot, struct tally *tally)
{
	if (o->source != source || o->number != slot->number)
		g_hash_table_remove_all(o->left_out);
	o->source = source;
	o->number = slot->number;

	struct member *me = member_of(o, source);
	g_autoptr(GHashTable) taken = NULL;
	for (guint i = 0; me && i < o->members->len; i++) {
		struct member *rival = o->members->pdata[i];
		const struct slot_summary *better = better_slot(o, rival, me, slot, tally->labels);
		if (!better)
			continue;
		const struct tally *theirs = current_tally(rival, tally->labels);
		if (has_all(rival, better, theirs, slot, tally) ||
		    (theirs && !tally_has_samples(tally)))
			return leave_out(o, tally->labels, NULL);
		if (theirs) {
			taken = taken ?: g_hash_table_new(NULL, NULL);
			visit_samples(rival, tally->labels, note_thread, taken);
		}
	}

	struct remainder rest = {taken, {tally->labels}};
	if (taken && seek(me, slot))
		visit_samples(me, tally->labels, add_unless_taken, &rest);
	if (!rest.lost_any)
		return SHARE_ALL;
	if (!tally_has_samples(&rest.tally))
		return leave_out(o, tally->labels, NULL);
	*tally = rest.tally;
	return leave_out(o, tally->labels, g_steal_pointer(&taken));
}

bool overlap_counts_thread(const struct overlap *o, const struct source *source, uint64_t number,
			   const char *labels, uint32_t tid)
{
	void *threads;
	if (o->source != source || o->number != number ||
	    !g_hash_table_lookup_extended(o->left_out, labels, NULL, &threads))
		return true;
	return threads && !g_hash_table_contains(threads, GUINT_TO_POINTER(tid));
}

/* Whether the census has any slot in the period. */
static bool touches(const struct census *c, struct period p)
{
	guint at = census_find_pack(c, p.start_ns);
	return at < c->packs->len && census_pack(c, at)->period.start_ns < p.end_ns;
}

static bool watches_throughout(const struct census *c, struct period p)
{
	for (guint at = census_find_pack(c, p.start_ns); at < c->packs->len; at++) {
		const struct census_pack *pack = census_pack(c, at);
		if (!pack->is_unbroken ||
		    (double)pack->period.start_ns - (double)p.start_ns > EDGE_NS)
			return false;
		if (pack->period.end_ns >= p.end_ns)
			return true;
		p.start_ns = pack->period.end_ns;
	}
	return false;
}

/* Whether `a` takes all of the labels from `b` in every slot of the period. */
static bool prevails(const struct overlap *o, const struct member *a, const struct member *b,
		     struct period period, const char *labels)
{
	const struct census_labels *l = g_hash_table_lookup(a->census->by_text, labels);
	return l && l->is_whole && wins_tie(a, 0, b, 0, labels) &&
	       !(o->measures_waits && b->census->has_waits) &&
	       l->seen.start_ns <= period.start_ns && period.end_ns <= l->seen.end_ns &&
	       watches_throughout(a->census, period);
}

enum share overlap_judge_period(const struct overlap *o, const struct source *source,
				struct period period, const char *labels)
{
	/* Two targets may not date a boundary to the same nanosecond. */
	period.start_ns = MIN(period.start_ns, INT64_MAX - EDGE_NS) + EDGE_NS;
	period.end_ns = MAX(period.end_ns, INT64_MIN + EDGE_NS) - EDGE_NS;
	const struct member *me = member_of(o, source);
	enum share share = SHARE_ALL;
	for (guint i = 0; me && i < o->members->len; i++) {
		const struct member *rival = o->members->pdata[i];
		if (!are_rivals(me, rival) || !touches(rival->census, period) ||
		    !g_hash_table_contains(rival->census->by_text, labels))
			continue;
		if (prevails(o, rival, me, period, labels))
			return SHARE_NONE;
		if (!prevails(o, me, rival, period, labels))
			share = SHARE_SOME;
	}
	return share;
}

bool overlap_is_covered(struct overlap *o, const struct source *source,
			const struct slot_summary *slot, const struct filter *filter)
{
	struct member *me = member_of(o, source);
	for (guint i = 0; me && i < o->members->len; i++) {
		struct member *rival = o->members->pdata[i];
		bool covers = are_rivals(me, rival), has_any = false;
		for (guint k = 0; covers && k < me->census->labels->len; k++) {
			const struct census_labels *l = me->census->labels->pdata[k];
			if (!wanted_labels(filter, l->labels))
				continue;
			has_any = true;
			covers = census_is_whole(rival->census, l->labels) &&
				 better_slot(o, rival, me, slot, l->labels);
		}
		if (covers && (has_any || (rival->rank < me->rank && seek(rival, slot))))
			return true;
	}
	return false;
}

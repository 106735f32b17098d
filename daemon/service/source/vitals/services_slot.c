/* Ends a slot for a target's instances: reads those that are awake, searches for stalls, decides
 * what of an idle time's amounts belongs to this slot, and stores the values. */
#include "service/source/vitals/services_state.h"
#include "store/slot/value_names.h"

/* The CPU time between two samples is random, and seldom exceeds five periods. */
#define N_REMAINDER_PERIODS 5
#define MAX_REMAINDER_NS (50 * NSEC_PER_MSEC)
/* The kernel writes this out up to 30 seconds later, when the service may long be quiet. */
#define MEANINGFUL_UNWRITTEN_BYTES (1 << 20)

#define foreach_awake(v, s)                                              \
	for (struct service * (v) = g_queue_peek_head(&(s)->awake); (v); \
	     (v) = (v)->link.next ? (v)->link.next->data : NULL)

static uint64_t span_of(const struct vitals_slot *slot)
{
	return slot->end_ns - slot->start_ns;
}

void vitals_put_amounts(const struct vitals_slot *slot, struct instance *instance,
			const struct counters *amounts)
{
	for (enum counter n = 0; n < N_STORED_COUNTERS; n++) {
		if (!counters_have(amounts, n))
			continue;
		uint64_t most = counter_is_pressure(n) ? span_of(slot) : UINT64_MAX;
		draft_labels_put_value(slot->labels, instance,
				       &(struct slot_value){.name = counter_kinds[n].name,
							    .unit = counter_kinds[n].unit,
							    .value = MIN(amounts->of[n], most)});
	}
}

void vitals_put_rss(const struct vitals_slot *slot, struct instance *instance, uint64_t bytes)
{
	draft_labels_put_value(
		slot->labels, instance,
		&(struct slot_value){.name = VALUE_RSS, UNIT_BYTES, .is_level = true, bytes});
}

/* Whether the samples of one slot can stand for this much CPU time. Their count is a draw, so it
 * may be low by four standard deviations, but not by more than half. */
static bool fits_samples(uint64_t cpu_ns, uint64_t sampled_ns, uint64_t period_ns)
{
	uint64_t expected_ns = sampled_ns + MIN(N_REMAINDER_PERIODS * period_ns, MAX_REMAINDER_NS);
	double excess_ns = (double)(cpu_ns - MIN(expected_ns, cpu_ns));
	double variance = (double)sampled_ns * (double)period_ns;
	return excess_ns <= (double)sampled_ns && excess_ns * excess_ns <= 16 * variance;
}

/* After a gap, keeps the amounts that are too small to mislead or that the samples vouch for. The
 * others become claims. */
static void doubt_amounts(struct service *v, const struct vitals_slot *slot)
{
	struct counters *amounts = &v->now.amounts;
	if (!fits_samples(amounts->of[COUNTER_CPU], v->now.sampled_ns, slot->period_ns))
		counters_unset(amounts, COUNTER_CPU);
	/* A service cannot use up a quota without running. */
	bool has_run_now = v->now.sampled_ns && counters_have(amounts, COUNTER_CPU);

	for (enum counter n = COUNTER_CPU + 1; n < N_COUNTERS; n++) {
		uint64_t amount = amounts->of[n];
		bool is_throttling = n >= COUNTER_THROTTLED;
		if (amount < counter_meaningful(n, span_of(slot)) ||
		    (is_throttling && has_run_now && amount <= span_of(slot)))
			continue;
		counters_unset(amounts, n);
		if (!is_throttling)
			counters_set(&v->now.claims, n, amount);
	}
}

/* A service that woke near the boundary, or after it, has done most of its work in the time by
 * which the reading was late. So what this slot's samples do not vouch for goes to the next slot,
 * as far as it fits into that time. */
static void pass_on_late_cpu(const struct services *s, struct service *v, uint64_t excess_ns,
			     uint64_t late_ns)
{
	uint64_t *held_ns = &v->gauge.held[COUNTER_CPU];
	*held_ns = MAX(*held_ns, MIN(*held_ns + excess_ns, late_ns * s->n_cpus));
}

static void measure(struct services *s, struct service *v, const struct vitals_slot *slot,
		    const struct services_top *top)
{
	const struct instance *instance = v->instance;
	/* The news of a new process may have found no room in the ring. */
	if (v->now.sampled_ns && v->emptied_ns + NSEC_PER_SEC < slot->start_ns)
		v->emptied_ns = 0;
	if (v->is_outer)
		return;
	struct reading r = v->emptied_ns ? v->last_reading
					 : meters_read(s->meters, instance->path, slot->end_ns);
	if (r.cgroup_id != instance->cgroup_id) {
		v->gauge = (struct gauge){0};
		return;
	}
	stall_search_note(s->search, instance->path, &r.totals, slot->end_ns);
	bool has_gap = gauge_has_gap(&v->gauge, slot->start_ns);
	v->now.measured = r.totals.known;
	v->now.amounts = gauge_advance(&v->gauge, &r, slot->start_ns, slot->end_ns);
	if (!has_gap)
		return;
	uint64_t cpu_ns = v->now.amounts.of[COUNTER_CPU];
	doubt_amounts(v, slot);
	if (!counters_have(&v->now.amounts, COUNTER_CPU))
		pass_on_late_cpu(s, v, cpu_ns - MIN(cpu_ns, v->now.sampled_ns),
				 r.time_ns - MIN(r.time_ns, slot->end_ns));

	/* The target itself has had no gap. */
	if (!top->path || !g_str_equal(top->path, instance->path))
		return;
	for (enum counter n = 0; n < N_COUNTERS; n++) {
		if (!counters_have(&top->amounts, n) ||
		    (n == COUNTER_CPU && counters_have(&v->now.amounts, n)))
			continue;
		counters_set(&v->now.amounts, n, top->amounts.of[n]);
		counters_unset(&v->now.claims, n);
	}
}

static double dilution_of(const struct services *s, const struct vitals_slot *slot, enum counter n)
{
	if (n != COUNTER_IO_PRESSURE && n != COUNTER_MEMORY_PRESSURE)
		return 1;
	return MIN(1 + (double)slot->cpu_ns / (double)span_of(slot), s->n_cpus);
}

static GArray *list_known_stalls(struct services *s, const struct vitals_slot *slot, enum counter n)
{
	GArray *known = g_array_new(FALSE, FALSE, sizeof(struct known_stall));
	foreach_awake(v, s) {
		struct known_stall stall = {
			v->instance->path,
			MIN(v->now.amounts.of[n] + v->now.claims.of[n], span_of(slot))};
		/* One that has run and is read for the first time may well have waited for a CPU.
		 */
		if (n == COUNTER_CPU_PRESSURE && v->now.sampled_ns &&
		    !counters_have(&v->now.amounts, n))
			stall.stalled_ns = span_of(slot);
		if (!v->is_outer)
			g_array_append_val(known, stall);
	}
	return known;
}

static void search(struct services *s, const struct vitals_slot *slot,
		   const struct services_top *top, enum counter n, bool *is_cut)
{
	g_autoptr(GArray) known = list_known_stalls(s, slot, n);
	struct stall_question question = {top->path,
					  n,
					  slot->start_ns,
					  slot->end_ns,
					  top->amounts.of[n],
					  dilution_of(s, slot, n),
					  known};
	g_autoptr(GArray) suspects = stall_search_run(s->search, &question);
	for (guint i = 0; i < suspects->len; i++) {
		const struct suspect *suspect = &g_array_index(suspects, struct suspect, i);
		struct instance *instance = s->scope.find(s->scope.context, suspect->path);
		const struct service *before = g_hash_table_lookup(s->by_instance, instance);
		bool was_awake = before && before->is_awake;
		struct service *v = services_wake(s, instance, is_cut);
		if (!v || v->is_outer)
			continue;
		if (!was_awake)
			measure(s, v, slot, top);
		v->now.is_suspect = true;
		if (counters_have(&v->now.amounts, n))
			continue;
		counters_unset(&v->now.claims, n);
		counters_set(suspect->is_recent ? &v->now.amounts : &v->now.claims, n,
			     suspect->stalled_ns);
	}
}

/* Grants a claim if it alone matches what the top has counted in this slot beyond the known
 * amounts. Any other is dropped, since it may have built up over hours. */
static void settle_claims(struct services *s, const struct vitals_slot *slot,
			  const struct services_top *top, enum counter n)
{
	double dilution = dilution_of(s, slot, n), unexplained = (double)top->amounts.of[n];
	foreach_awake(v, s)
		unexplained -= (double)v->now.amounts.of[n];
	double most = 1.25 * unexplained * dilution;
	if (counter_is_pressure(n))
		most = MIN(most, 1.25 * (double)span_of(slot));

	struct service *match = NULL;
	foreach_awake(v, s) {
		double claim = (double)v->now.claims.of[n];
		if (!counters_have(&v->now.claims, n) || claim < unexplained / 2 || claim > most)
			continue;
		if (match)
			return;
		match = v;
	}
	if (match)
		counters_set(&match->now.amounts, n, match->now.claims.of[n]);
}

static void read_level(struct services *s, struct service *v, const struct vitals_slot *slot,
		       bool is_stored)
{
	const struct instance *instance = v->instance;
	struct memory_reading memory;
	if (v->emptied_ns || instance->is_removed || (!v->is_outer && !v->now.measured)) {
		v->needs_count = false;
		resident_clear(&v->resident);
	} else if (!v->is_outer &&
		   meters_read_memory(s->meters, instance->path, slot->end_ns, &memory)) {
		v->now.is_dirty = memory.unwritten_bytes >= MEANINGFUL_UNWRITTEN_BYTES;
		v->now.has_level = is_stored;
		v->rss_bytes = is_stored ? memory.rss_bytes : v->rss_bytes;
		v->needs_count = false;
		resident_clear(&v->resident);
	} else {
		v->needs_count |= is_stored;
		if (v->needs_count && !resident_is_counting(&v->resident)) {
			resident_count_instance(&v->resident, instance);
			v->needs_count = false;
		}
		v->now.has_level =
			resident_advance(&v->resident, s->meters, slot->end_ns, &v->rss_bytes);
	}
}

/* Twins make one series, whose level is their sum, also of those that are asleep. */
static void put_level(struct service *v, const struct vitals_slot *slot)
{
	if (!v->now.has_level || v->now.has_put_level)
		return;
	uint64_t bytes = 0;
	struct service *twin = v;
	do {
		bytes += twin->rss_bytes;
		twin->now.has_put_level = twin->is_awake;
	} while ((twin = twin->twin) != v);
	vitals_put_rss(slot, v->instance, bytes);
}

static void add_to_sum(struct counters *sum, const struct counters *amounts)
{
	for (enum counter n = 0; n < N_STORED_COUNTERS; n++) {
		bool is_bytes = n == COUNTER_DISK_READ || n == COUNTER_DISK_WRITTEN;
		if (counters_have(amounts, n))
			counters_set(sum, n,
				     is_bytes ? sum->of[n] + amounts->of[n]
					      : MAX(sum->of[n], amounts->of[n]));
	}
}

static void store(struct services *s, struct service *v, const struct vitals_slot *slot,
		  struct services_sum *sum)
{
	struct counters *amounts = &v->now.amounts;
	/* It started after the boundary, and the news came with the last samples before it. */
	if (v->filled_ns > slot->end_ns && !v->now.sampled_ns && !v->was_active)
		return;
	counters_merge_throttling(amounts, v->now.measured, span_of(slot));
	bool is_active = v->now.sampled_ns || (v->filled_ns && v->now.measured) ||
			 counters_have_moved(amounts, span_of(slot));
	bool is_stored = is_active || v->was_active;
	v->was_active = is_active && !(v->emptied_ns && v->emptied_ns <= slot->end_ns);
	v->filled_ns = 0;
	read_level(s, v, slot, is_stored);
	if (!is_stored)
		return;

	/* Readers fall back on the samples only if no instance with these labels has a CPU time. */
	if (!counters_have(amounts, COUNTER_CPU) && v->now.sampled_ns && v->twin != v)
		counters_set(amounts, COUNTER_CPU, v->now.sampled_ns);
	vitals_put_amounts(slot, v->instance, amounts);
	add_to_sum(&sum->amounts, amounts);
	sum->is_active |= is_active;
}

static bool stays_awake(const struct service *v)
{
	return v->was_active || v->filled_ns || v->now.is_suspect || v->now.is_dirty ||
	       v->needs_count || resident_is_counting(&v->resident);
}

struct services_sum services_end_slot(struct services *s, const struct vitals_slot *slot,
				      const struct services_top *top)
{
	struct services_sum sum = {0};
	for (guint i = 0; i < slot->labels->tallies->len; i++) {
		const struct tally *tally = draft_labels_tally(slot->labels, i);
		struct service *v =
			tally->n_taken ? services_wake(s, tally->instance, &sum.is_cut) : NULL;
		if (v)
			v->now.sampled_ns = tally->n_taken * slot->period_ns;
	}
	foreach_awake(v, s)
		measure(s, v, slot, top);
	for (enum counter n = FIRST_PRESSURE; top->path && n <= LAST_PRESSURE; n++)
		search(s, slot, top, n, &sum.is_cut);
	for (enum counter n = FIRST_PRESSURE; n <= COUNTER_DISK_WRITTEN; n++)
		settle_claims(s, slot, top, n);
	foreach_awake(v, s)
		store(s, v, slot, &sum);
	foreach_awake(v, s)
		put_level(v, slot);

	for (GList *link = s->awake.head; link;) {
		struct service *v = link->data;
		link = link->next;
		bool stays = stays_awake(v);
		memset(&v->now, 0, sizeof(v->now));
		if (!stays)
			services_put_to_sleep(s, v);
	}
	return sum;
}

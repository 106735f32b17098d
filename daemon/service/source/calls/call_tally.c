#include "service/source/calls/call_tally.h"

#include "base/text/call_glob.h"
#include "store/slot/call_notes.h"

/* The estimated cost of one hit of a probe. The figures are for a virtual machine, where traps are
 * most expensive. */
#define EMULATED_HIT_NS 1500
#define INTERPRETER_HIT_NS 3000
#define STEPPED_HIT_NS 12000

#define PROBES_NOTE \
	"Probes were counting calls. A sample in one may have a cut stack, or show as [jit]."
#define THREADS_NOTE "Calls were counted in all threads, but only some threads were sampled."

struct filling {
	struct call_tally *tally;
	struct draft *draft; /* NULL to take note of the totals only. */
};

static void add_calls(struct draft *d, const struct slot_frame *frame, uint64_t n_calls,
		      uint32_t flags)
{
	uint32_t node = slot_add_node(d->tables, 0, slot_add_frame(d->tables, frame));
	g_array_append_vals(d->slot->calls, &(struct slot_calls){n_calls, node, flags}, 1);
}

static bool is_wanted(const struct call_plan *plan, const struct interpreted_callee *callee)
{
	for (char **glob = plan->globs; *glob; glob++)
		if (call_glob_matches(*glob, callee->name, callee->file, ""))
			return true;
	return false;
}

static void take_interpreted(void *filling, const struct interpreted_callee *callee,
			     uint64_t n_calls)
{
	const struct filling *f = filling;
	if (!is_wanted(f->tally->plan, callee))
		return;
	GBytes *key = g_bytes_new(callee, sizeof(*callee));
	uint64_t n_before = GPOINTER_TO_SIZE(g_hash_table_lookup(f->tally->interpreted, key));
	g_hash_table_insert(f->tally->interpreted, key, GSIZE_TO_POINTER(n_calls));
	if (!f->draft)
		return;
	struct slot_frame frame = {
		.kind = FRAME_LANGUAGE,
		.language = slot_add_string(f->draft->tables,
					    runtimes[callee->runtime]->language->name),
		.name = slot_add_string(f->draft->tables, callee->name),
		.file = slot_add_string(f->draft->tables, callee->file),
		.line = callee->first_line,
		.first_line = callee->first_line};
	add_calls(f->draft, &frame, n_calls - n_before, 0);
}

static void take_probe(struct call_tally *t, guint index, struct draft *d)
{
	const struct call_probe *probe = call_plan_probe(t->plan, index);
	uint64_t n_hits = call_counter_hits(t->counter, index) - t->stored[index];
	t->stored[index] += n_hits;
	d->slot->n_own_hits += n_hits;
	if (probe->semaphore)
		return;
	struct slot_frame frame = {
		.kind = FRAME_NATIVE,
		.object = slot_add_object(d->tables, &probe->file->id, probe->file->path),
		.offset = probe->entry,
	};
	add_calls(d, &frame, n_hits, probe->is_also_inlined ? CALLS_ALSO_INLINED : 0);
}

void call_tally_cover(struct call_tally *t, const struct call_coverage *coverage)
{
	t->had_gaps |= coverage->had_gaps || coverage->n_starts != t->n_starts;
	t->has_gaps = coverage->has_gaps;
	t->n_starts = coverage->n_starts;
}

static void mark_gaps(struct call_tally *t, struct draft *d)
{
	if (t->had_gaps || call_counter_n_starts(t->counter) != t->n_starts)
		slot_add_note(d->slot, d->tables, CALLS_GAPS_NOTE);
	t->had_gaps = t->has_gaps;
}

void call_tally_fill(struct call_tally *t, struct draft *d)
{
	d->slot->counts_calls = true;
	for (guint i = 0; i < t->plan->probes->len; i++)
		take_probe(t, i, d);
	call_counter_each_interpreted(t->counter, take_interpreted, &(struct filling){t, d});
	mark_gaps(t, d);
	uint64_t n_missed = call_counter_n_missed(t->counter);
	if (n_missed != t->n_missed) {
		g_autofree char *note = g_strconcat("Some ", t->plan->interpreter->language->title,
						    CALLS_MISSED_ENDING, NULL);
		slot_add_note(d->slot, d->tables, note);
	}
	t->n_missed = n_missed;
	if (d->slot->n_own_hits && d->slot->summary.n_truncated)
		slot_add_note(d->slot, d->tables, PROBES_NOTE);
	if (d->wanted_threads)
		slot_add_note(d->slot, d->tables, THREADS_NOTE);
}

void call_tally_start(struct call_tally *t, const struct call_plan *plan,
		      struct call_counter *counter, const struct call_coverage *coverage,
		      uint64_t now_ns)
{
	*t = (struct call_tally){
		.plan = plan,
		.counter = counter,
		.interpreted = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						     (GDestroyNotify)g_bytes_unref, NULL),
		.n_missed = call_counter_n_missed(counter),
		.n_starts = coverage->n_starts,
		.had_gaps = coverage->has_gaps,
		.has_gaps = coverage->has_gaps,
		.charged_ns = now_ns,
	};
	for (guint i = 0; i < plan->probes->len; i++)
		t->stored[i] = t->charged[i] = call_counter_hits(counter, i);
	call_counter_each_interpreted(counter, take_interpreted, &(struct filling){t, NULL});
}

void call_tally_clear(struct call_tally *t)
{
	g_clear_pointer(&t->interpreted, g_hash_table_unref);
}

bool call_tally_has_counts(const struct call_tally *t)
{
	for (guint i = 0; i < t->plan->probes->len; i++)
		if (!call_plan_probe(t->plan, i)->semaphore)
			return true;
	return g_hash_table_size(t->interpreted) > 0;
}

static uint64_t hit_ns(const struct call_probe *probe)
{
	return probe->semaphore    ? INTERPRETER_HIT_NS
	       : probe->is_stepped ? STEPPED_HIT_NS
				   : EMULATED_HIT_NS;
}

static char *explain_cost(const struct call_probe *probe, uint64_t n_hits, uint64_t span_ns)
{
	return g_strdup_printf(
		"The probes would take more than %d%% of a core: there were %.0f calls a second of "
		"%s. %s",
		CALL_MAX_PERCENT, (double)n_hits * 1e9 / (double)span_ns, probe->name,
		probe->semaphore ? "Each of them is a hit, whatever the glob; --native counts none."
				 : "Count functions that are called less often.");
}

char *call_tally_check_cost(struct call_tally *t, uint64_t now_ns)
{
	const struct call_probe *worst = NULL;
	uint64_t worst_hits = 0, worst_ns = 0, span_ns = MAX(now_ns - t->charged_ns, 1);
	for (guint i = 0; i < t->plan->probes->len; i++) {
		uint64_t n_hits = call_counter_hits(t->counter, i) - t->charged[i];
		uint64_t cost_ns = n_hits * hit_ns(call_plan_probe(t->plan, i));
		t->charged[i] += n_hits;
		t->debt_ns += cost_ns;
		if (cost_ns > worst_ns) {
			worst = call_plan_probe(t->plan, i);
			worst_hits = n_hits;
			worst_ns = cost_ns;
		}
	}
	t->charged_ns = now_ns;
	t->debt_ns -= MIN(t->debt_ns, span_ns * CALL_MAX_PERCENT / 100);
	return worst && t->debt_ns > CALL_BURST_NS ? explain_cost(worst, worst_hits, span_ns)
						   : NULL;
}

/* Each pack numbers its own threads, frames and stack nodes, so the loader has to translate those
 * indexes into the profile's. A stored frame becomes a site (namer.h), a stored node becomes a path
 * of sites, and the stack filter turns a path into one of the profile's stacks (stack_filter.h).
 * struct translation caches these steps for the current pack, so that a repeated stack is not
 * walked again. A fleet's sums have tables of the same form, and take the same route. */
#include "query/load/loader.h"

#include "base/clock.h"
#include "query/load/call_counts.h"
#include "query/load/stack_filter.h"
#include "query/load/thread_table.h"
#include "query/load/wait_table.h"
#include "query/model/line_origins.h"
#include "query/read/copies.h"
#include "query/read/scan.h"
#include "query/scope/census.h"
#include "query/scope/narrow.h"
#include "query/scope/tally.h"
#include "query/scope/wanted.h"

#define MAX_NOTES 20

/* The targets of one host end their slots together, to well within this time. */
#define MOMENT_NS (20 * NSEC_PER_MSEC)

struct moment {
	const char *host;
	uint64_t end; /* In units of MOMENT_NS. */
};

struct loader {
	struct profile *profile;
	struct loader_plan plan;
	bool counts_calls; /* The current slot has call counts that apply. */
	bool is_full;
	uint64_t estimated_ns; /* The CPU time in narrowed summaries that is only from samples. */
	const struct copies *copies; /* The duplicate slots in the current range. */
	struct stack_filter *stack_filter;
	struct wait_table waits;
	struct thread_table threads;
	struct intern
		shares; /* A stack and a group of threads, for each of the profile's shares. */
	/* If several targets are read: each struct moment that has a slot, and a uint64_t for each,
	 * which is the longest active time among those slots. */
	struct intern moments;
	GArray *active_ns;
	GArray *pending; /* Scratch uint32_t: the current stack's nodes, sites or frames. */
};

/* One pack's tables, and arrays that map their indexes to the profile's. */
struct translation {
	const struct slot_tables *tables;
	const char *host;
	uint32_t source;
	uint32_t *paths; /* For each node: its path, or 0 until a sample has the node. */
	uint32_t *sites; /* For each frame: its site plus one, or 0 until a sample has it. */
	struct wait_label *labels;
	/* For each thread: the profile's index plus one, or 0 until it is met. */
	uint32_t *threads;
	const struct merged_samples *merged; /* Set if the current sample is a fleet's sum. */
	bool has_scripts;
	/* If the filter picks services: whether the pack has any of them, and any labels at all. */
	bool has_wanted, has_labels;
	struct intern sighted; /* struct sighted_stack */
};

struct sighted_stack {
	uint32_t node, process;
};

struct loader *loader_new(const struct loader_plan *plan)
{
	struct loader *l = g_new(struct loader, 1);
	*l = (struct loader){
		.profile = plan->profile,
		.plan = *plan,
		.stack_filter =
			stack_filter_new(plan->profile, plan->namer, plan->filter, plan->pruner),
		.shares = INTERN_INIT(uint32_t[2]),
		.moments = INTERN_INIT(struct moment),
		.active_ns = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
		.pending = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	thread_table_init(&l->threads, &l->plan);
	wait_table_init(&l->waits, l->profile);
	return l;
}

void loader_free(struct loader *l)
{
	if (!l)
		return;
	wait_table_clear(&l->waits);
	stack_filter_free(l->stack_filter);
	thread_table_clear(&l->threads);
	intern_clear(&l->shares);
	intern_clear(&l->moments);
	g_array_unref(l->active_ns);
	g_array_unref(l->pending);
	g_free(l);
}

static uint32_t add_thread(struct loader *l, const struct translation *t, uint32_t stored_index)
{
	if (t->threads[stored_index])
		return t->threads[stored_index] - 1;
	const struct slot_thread *stored = slot_thread(t->tables, stored_index);
	uint32_t index = thread_table_find(
		&l->threads,
		&(struct merged_thread){t->host, slot_string(t->tables, stored->name),
					slot_string(t->tables, stored->process_name), stored->pid,
					stored->tid},
		slot_string(t->tables, stored->labels),
		source_target(l->plan.sources->pdata[t->source]));
	t->threads[stored_index] = index + 1;
	return index;
}

static uint32_t translate_frame(struct loader *l, const struct translation *t, uint32_t frame)
{
	if (!t->sites[frame])
		t->sites[frame] =
			1 + namer_site(l->plan.namer,
				       l->plan.sources ? l->plan.sources->pdata[t->source] : NULL,
				       t->tables, frame);
	return t->sites[frame] - 1;
}

/* Returns the path of a stored node. Nodes are translated only when a sample reaches them. So the
 * profile gets nothing from slots outside the range, and the order of its entries does not depend
 * on which slots share a file. */
static uint32_t translate_node(struct loader *l, const struct translation *t, uint32_t leaf)
{
	g_array_set_size(l->pending, 0);
	for (uint32_t node = leaf; node && !t->paths[node];
	     node = slot_node(t->tables, node)->parent)
		g_array_append_val(l->pending, node);
	for (; l->pending->len; l->pending->len--) {
		uint32_t index = g_array_index(l->pending, uint32_t, l->pending->len - 1);
		const struct slot_node *node = slot_node(t->tables, index);
		t->paths[index] = t->paths[node->parent];
		if (slot_frame(t->tables, node->frame)->kind != FRAME_WAIT)
			t->paths[index] = stack_filter_path(l->stack_filter, t->paths[node->parent],
							    translate_frame(l, t, node->frame));
	}
	return t->paths[leaf];
}

/* Counts the samples under the stored stack that ends in `leaf`, and returns what
 * stack_filter_add() does. A wait's reason is stored as a frame, but is left out of the stack. */
static uint32_t add_stack(struct loader *l, const struct translation *t, uint32_t leaf,
			  const struct stack_filter_samples *samples)
{
	if (!l->plan.pruner)
		return stack_filter_add(l->stack_filter, translate_node(l, t, leaf), samples);
	GArray *sites = g_array_set_size(l->pending, 0);
	for (uint32_t node = leaf; node && sites->len <= STACK_FILTER_MAX_DEPTH;
	     node = slot_node(t->tables, node)->parent) {
		uint32_t frame = slot_node(t->tables, node)->frame;
		if (slot_frame(t->tables, frame)->kind != FRAME_WAIT)
			g_array_append_vals(sites, &(uint32_t){translate_frame(l, t, frame)}, 1);
	}
	return stack_filter_add_sites(l->stack_filter, sites, samples);
}

static bool is_script(const struct slot_frame *f)
{
	return (f->kind == FRAME_LANGUAGE || f->kind == FRAME_JIT) && f->file;
}

/* Records that the process ran the interpreted and JIT functions of this stack, for lineage.c. */
static void note_sighting(struct loader *l, struct translation *t, uint32_t leaf, uint32_t process)
{
	uint32_t n_before = t->sighted.n_items;
	if (!t->has_scripts ||
	    intern_add(&t->sighted, &(struct sighted_stack){leaf, process}) < n_before)
		return;
	GArray *frames = g_array_set_size(l->pending, 0);
	for (uint32_t node = leaf, depth = 0; node && depth < STACK_FILTER_MAX_DEPTH;
	     node = slot_node(t->tables, node)->parent, depth++) {
		uint32_t frame = slot_node(t->tables, node)->frame;
		if (!is_script(slot_frame(t->tables, frame)))
			continue;
		struct frame_run run = namer_frames(l->plan.namer, translate_frame(l, t, frame));
		g_array_append_val(frames, run.first);
	}
	sightings_note_stack(l->plan.sightings, l->profile, frames, process);
}

static void add_once(GPtrArray *strings, const char *string)
{
	if (!g_ptr_array_find(strings, string, NULL))
		g_ptr_array_add(strings, (char *)string);
}

static struct profile_slot *add_summary(struct profile *p, const struct slot_summary *s,
					const struct translation *t)
{
	bool is_first = !p->slots->len;
	int64_t end_ns = (int64_t)((uint64_t)s->start_wall_ns + s->duration_ns);
	p->first_slot = is_first ? s->number : MIN(p->first_slot, s->number);
	p->last_slot = MAX(p->last_slot, s->number);
	p->start_wall_ns = is_first ? s->start_wall_ns : MIN(p->start_wall_ns, s->start_wall_ns);
	p->end_wall_ns = MAX(p->end_wall_ns, end_ns);

	struct slot_summary weighted = *s;
	weighted.cpu_ns *= slot_summary_weight(s);
	weighted.runnable_ns *= slot_summary_weight(s);
	weighted.blocked_ns *= slot_summary_weight(s);
	slot_summary_add(&p->sum, &weighted);
	p->n_slots_with_waits += s->wait_period_ns > 0;
	p->n_slots_without_waits += !s->wait_period_ns && s->active_ns;

	if (is_first || profile_slot(p, p->slots->len - 1)->host != t->host)
		add_once(p->hosts, t->host);
	struct profile_slot slot = {.summary = *s,
				    .host = t->host,
				    .first_sample = p->samples->len,
				    .first_hit = p->hits->len,
				    .first_wait_hit = p->wait_hits->len,
				    .source = t->source};
	g_array_append_val(p->slots, slot);
	return profile_slot(p, p->slots->len - 1);
}

/* Like add_summary(), but what another target's slot of the same moment has added counts once: the
 * time itself, and what profd used in it. */
static struct profile_slot *add_summary_once(struct loader *l, const struct slot_summary *s,
					     const struct translation *t)
{
	struct profile *p = l->profile;
	struct profile_slot *slot = add_summary(p, s, t);
	if (!l->plan.request->overlap)
		return slot;
	struct moment moment = {t->host,
				((uint64_t)slot_summary_end_ns(s) + MOMENT_NS / 2) / MOMENT_NS};
	uint32_t index = intern_add(&l->moments, &moment);
	if (index < l->active_ns->len) {
		p->sum.duration_ns -= s->duration_ns;
		p->sum.self_cpu_ns -= s->self_cpu_ns;
		p->sum.n_side_band_lost -= s->n_side_band_lost;
		p->sum.n_tables_evicted -= s->n_tables_evicted;
	}
	uint64_t *active_ns =
		&g_array_index(g_array_set_size(l->active_ns, l->moments.n_items), uint64_t, index);
	slot->shared_ns = MIN(*active_ns, s->active_ns);
	p->sum.active_ns -= slot->shared_ns;
	*active_ns = MAX(*active_ns, s->active_ns);
	return slot;
}

static const struct wait_label *label_of(const struct translation *t,
					 const struct slot_sample *wait)
{
	return &t->labels[wait->node ? slot_node(t->tables, wait->node)->frame + 1 : 0];
}

static bool is_asleep(const struct translation *t, const struct slot_sample *stored)
{
	const char *reason = stored->kind == SAMPLE_WAIT ? label_of(t, stored)->reason : "";
	return g_str_equal(reason, WAIT_REASON_LOCK) || g_str_equal(reason, WAIT_REASON_SLEEP);
}

/* Adds a sample's time to the slot's total for its thread state. An off-CPU sample is also added to
 * the profile's table of waits. */
static void add_state(struct loader *l, const struct translation *t, struct profile_slot *slot,
		      const struct slot_sample *stored, struct sample *sample)
{
	if (stored->kind == SAMPLE_CPU) {
		slot->state_ns[THREAD_RUNNING] += sample->weight_ns;
		return;
	}
	const struct wait_label *label = label_of(t, stored);
	slot->state_ns[label->state] += sample->weight_ns;
	if (!sample->stack)
		return;
	sample->wait =
		t->merged ? wait_table_add_merged(&l->waits, label, sample, t->merged)
			  : wait_table_add(&l->waits, label, sample, slot_sample_count(stored));
	if (l->plan.depth == LOAD_HITS)
		g_array_append_vals(l->profile->wait_hits,
				    &(struct wait_hit){sample->wait, (float)sample->weight_ns}, 1);
}

static void add_share(struct loader *l, const struct sample *sample, uint32_t group,
		      uint64_t n_samples)
{
	struct profile *p = l->profile;
	uint32_t index = intern_add(&l->shares, (uint32_t[]){sample->stack, group});
	if (index == p->shares->len)
		g_array_append_vals(p->shares, &(struct stack_share){sample->stack, sample->thread},
				    1);
	profile_share(p, index)->time_ns += sample->weight_ns;
	profile_share(p, index)->n_samples += n_samples;
	/* A share takes about half the memory of a stack. */
	l->is_full |= p->shares->len / 2 > l->plan.max_stacks;
}

/* Adds one stored sample to the profile. Returns false if the filter drops it or the measure does
 * not count its kind. */
static bool add_sample(struct loader *l, struct translation *t, struct profile_slot *slot,
		       const struct slot_sample *stored)
{
	struct profile *p = l->profile;
	uint64_t n_samples = t->merged ? t->merged->n_samples : slot_sample_count(stored);
	struct sample sample = {
		.time_ns = stored->time_ns,
		.weight_ns =
			stored->weight_ns * (t->merged ? 1 : slot_summary_weight(&slot->summary)),
		.slot = slot - profile_slot(p, 0),
		.thread = add_thread(l, t, stored->thread),
		.wait = PROFILE_NONE,
	};
	struct thread *thread = profile_thread(p, sample.thread);
	struct thread_choice choice = thread_table_choice(&l->threads, sample.thread);
	thread->recorded = true;
	*(stored->kind == SAMPLE_CPU ? &thread->all_running_ns : &thread->all_waiting_ns) +=
		sample.weight_ns;
	if (!choice.passes)
		return false;
	bool counts = measure_counts(p->measure, stored->kind);
	if (l->plan.listener && l->plan.listener->is_alone && !l->plan.filter->focus &&
	    !l->plan.filter->ignore)
		return counts;
	struct stack_filter_samples alike = {choice.root,
					     stored->end,
					     stored->kind == SAMPLE_WAIT,
					     sample.weight_ns,
					     counts ? n_samples : 0,
					     {choice.role, is_asleep(t, stored)}};
	if (counts || l->plan.depth == LOAD_HITS || l->plan.filter->focus || l->plan.filter->ignore)
		sample.stack = add_stack(l, t, stored->node, &alike);
	l->is_full |= MAX(stack_filter_size(l->stack_filter), p->waits->len) > l->plan.max_stacks;
	if (sample.stack == PROFILE_NONE)
		return false;
	/* A fleet's sums do not say when a process ran. That comes in a separate list, which
	 * add_merged_sightings() reads. */
	if (!t->merged)
		sightings_note_life(l->plan.sightings, choice.process, slot->summary.start_wall_ns);
	if (sample.stack)
		note_sighting(l, t, stored->node, t->merged ? PROFILE_NONE : choice.process);
	add_state(l, t, slot, stored, &sample);
	if (!counts)
		return false;

	if (p->line_origins)
		line_origins_add(p->line_origins, sample.stack, l->plan.sources->pdata[t->source],
				 t->tables, stored, &slot->summary);
	if (l->counts_calls)
		call_counts_add_sample(p, t->tables, stored,
				       stack_filter_whole_frames(l->stack_filter, sample.stack));
	if (stored->kind == SAMPLE_CPU && stored->weight_ns && !t->merged)
		p->period_ns =
			MIN(p->period_ns ?: UINT64_MAX,
			    stored->n_more ? stored->weight_ns / n_samples : stored->weight_ns);
	p->time_ns += sample.weight_ns;
	p->n_samples += n_samples;
	slot->time_ns += sample.weight_ns;
	slot->n_samples += n_samples;
	thread->time_ns += sample.weight_ns;
	thread->n_samples += n_samples;
	if (l->plan.depth == LOAD_SAMPLES)
		g_array_append_val(p->samples, sample);
	else if (l->plan.depth == LOAD_SHARES)
		add_share(l, &sample, choice.group, n_samples);
	else if (l->plan.depth == LOAD_HITS)
		g_array_append_vals(
			p->hits,
			&(struct hit){sample.stack, sample.thread, (float)sample.weight_ns}, 1);
	return true;
}

static void add_calls(struct loader *l, const struct translation *t, struct slot *stored)
{
	stored->counts_calls &= call_counts_survive(l->plan.filter);
	l->counts_calls = stored->counts_calls;
	if (l->counts_calls)
		call_counts_add_slot(l->profile, l->plan.namer, l->plan.sources->pdata[t->source],
				     t->tables, stored);
	else
		g_array_set_size(stored->calls, 0);
}

/* Whether a stored thread counts in the slot that was narrowed last. */
static bool keeps_thread(const struct loader *l, const struct translation *t, uint64_t number,
			 uint32_t index)
{
	const struct slot_thread *thread = slot_thread(t->tables, index);
	return narrow_keeps_thread(l->plan.request, l->plan.sources->pdata[t->source], number,
				   slot_string(t->tables, thread->labels), thread->tid);
}

static void narrow_body(const struct loader *l, const struct translation *t, struct slot *s)
{
	/* pack_select() has already left out the samples of the services that are not wanted. */
	struct slot_sample *samples = (struct slot_sample *)s->samples->data;
	guint n = 0;
	for (guint i = 0; i < s->samples->len; i++)
		if (!l->plan.request->overlap ||
		    keeps_thread(l, t, s->summary.number, samples[i].thread))
			samples[n++] = samples[i];
	g_array_set_size(s->samples, n);
	for (guint i = s->filtered_threads->len; i-- > 0;)
		if (!keeps_thread(l, t, s->summary.number,
				  g_array_index(s->filtered_threads, uint32_t, i)))
			g_array_remove_index_fast(s->filtered_threads, i);
}

static void add_body(struct loader *l, struct translation *t, struct slot *stored,
		     struct loaded_slot loaded)
{
	struct profile *p = l->profile;
	if (narrow_is_needed(l->plan.request))
		narrow_body(l, t, stored);
	struct profile_slot *slot = add_summary_once(l, &stored->summary, t);
	add_calls(l, t, stored);
	struct slot_sample *samples = (struct slot_sample *)stored->samples->data;
	guint n_passed = 0;
	for (guint i = 0; i < stored->samples->len && !l->is_full; i++)
		if (add_sample(l, t, slot, &samples[i]))
			samples[n_passed++] = samples[i];
	g_array_set_size(stored->samples, n_passed);
	for (guint i = 0; i < stored->filtered_threads->len; i++)
		add_thread(l, t, g_array_index(stored->filtered_threads, uint32_t, i));
	for (guint i = 0; i < stored->notes->len && p->notes->len < MAX_NOTES; i++) {
		uint32_t note = g_array_index(stored->notes, uint32_t, i);
		add_once(p->notes, profile_string(p, slot_string(t->tables, note)));
	}
	loaded.slot = stored;
	if (l->plan.listener)
		l->plan.listener->take_slot(l->plan.listener->context, &loaded);
}

static void translation_start(struct loader *l, struct translation *t, size_t n_threads)
{
	t->paths = l->plan.pruner ? NULL : g_new0(uint32_t, t->tables->nodes.n_items);
	t->sites = g_new0(uint32_t, t->tables->frames.n_items);
	t->labels = wait_table_read_labels(&l->waits, t->tables);
	t->threads = g_new0(uint32_t, n_threads);
	t->sighted = INTERN_INIT(struct sighted_stack);
	for (uint32_t i = 0; i < t->tables->frames.n_items; i++)
		t->has_scripts |= is_script(slot_frame(t->tables, i));
}

static void translation_clear(struct translation *t)
{
	g_free(t->paths);
	g_free(t->sites);
	g_free(t->labels);
	g_free(t->threads);
	intern_clear(&t->sighted);
}

static bool takes_more(const struct loader *l)
{
	return !l->is_full && l->profile->samples->len <= LOADER_MAX_SAMPLES;
}

/* Adds one slot. The pack's tables are decoded only once a slot has samples that count. */
static int add_slot(struct loader *l, struct translation *t, struct pack *pack, size_t index)
{
	const struct source *source = l->plan.sources->pdata[t->source];
	struct slot_summary summary = *pack_summary(pack, index);
	auto_free(slot_values) values = NULL;
	bool is_narrowed = narrow_is_needed(l->plan.request);
	int r = is_narrowed && (t->has_wanted || l->plan.listener)
			? pack_values(pack, index, &values)
			: 0;
	if (r < 0)
		return r;
	if (!t->has_labels)
		l->profile->n_unlabelled += summary.n_samples;
	enum narrowing narrowing = narrow_slot(l->plan.request, source, &summary, values);
	if (narrowing == NARROW_COVERED)
		return 0;
	if (l->profile->picks_services)
		l->estimated_ns += tallies_estimated_ns(&summary, values);
	if (l->plan.depth == LOAD_SUMMARIES || (narrowing == NARROW_EMPTY && !l->plan.listener)) {
		add_summary_once(l, &summary, t);
		return 0;
	}

	bool has_new_tables = !t->tables;
	if (has_new_tables && (r = pack_tables(pack, &t->tables)) == 0)
		translation_start(l, t, t->tables->threads.n_items);
	auto_free(slot) stored = NULL;
	if (r < 0 || (r = is_narrowed ? pack_slot_body(pack, index, &stored)
				      : pack_slot(pack, index, &stored)) < 0)
		return r;
	stored->summary = summary;
	if (is_narrowed)
		stored->values = g_steal_pointer(&values);
	add_body(l, t, stored,
		 (struct loaded_slot){source, pack_label(pack)->host, t->tables, has_new_tables});
	return 0;
}

struct look {
	const struct filter *filter;
	bool *has_wanted;
};

static void look_at_labels(void *look, const char *labels, bool has_cpu)
{
	const struct look *at = look;
	*at->has_wanted |= wanted_labels(at->filter, labels);
}

/* Makes the pack give only the services that the filter picks, and finds out whether it has any. */
static int select_services(const struct filter *filter, struct pack *pack, struct translation *t)
{
	t->has_wanted = t->has_labels = true;
	if (!filter_picks_services(filter))
		return 0;
	pack_select(pack, wanted_by_filter, (void *)filter);
	auto_free(pack_sums) names = NULL;
	int r = pack_value_names(pack, &names);
	t->has_wanted = false;
	t->has_labels = r == 0 && census_list_labels(names, look_at_labels,
						     &(struct look){filter, &t->has_wanted});
	return r;
}

static int add_pack(void *loader, const struct source *source, struct pack *pack, size_t first,
		    size_t end)
{
	struct loader *l = loader;
	struct translation t = {.host = profile_string(l->profile, pack_label(pack)->host)};
	g_ptr_array_find(l->plan.sources, source, &t.source);
	int r = select_services(l->plan.filter, pack, &t);
	for (size_t i = first; i < end && r == 0 && takes_more(l); i++)
		if (!copies_is_spare(l->copies, source, pack_summary(pack, i)->number))
			r = add_slot(l, &t, pack, i);
	translation_clear(&t);
	return r;
}

void loader_read_from(struct loader *l, GPtrArray *sources, const struct request *request)
{
	l->plan.sources = sources;
	l->plan.request = request;
	l->plan.filter = &request->filter;
}

int loader_add_range(struct loader *l, const struct range *range, struct reply *reply)
{
	auto_free(copies) copies = NULL;
	int r = copies_find(l->plan.sources, range, reply, &copies);
	l->copies = copies;
	if (r == 0)
		r = scan_range(l->plan.sources, range, reply, &(struct scan_visitor){add_pack, l});
	l->copies = NULL;
	return r;
}

void loader_finish_range(struct loader *l)
{
	struct profile *p = l->profile;
	stack_filter_finish(l->stack_filter);
	p->has_estimates = l->estimated_ns > p->sum.cpu_ns / 2;
	l->estimated_ns = 0;
	intern_clear(&l->shares);
	intern_clear(&l->moments);
	g_array_set_size(l->active_ns, 0);
	if (!p->period_ns && p->slots->len)
		p->period_ns = profile_slot(p, 0)->summary.period_ns;
	p->period_ns = p->period_ns ?: NSEC_PER_SEC;
}

bool loader_is_full(const struct loader *l)
{
	return l->is_full;
}

/* Adds many slots of one host as a single slot of the profile. add_summary() counts them as one, so
 * the end time and the slot counts are corrected afterwards. */
static void add_merged_slots(struct profile *p, const struct merged_slots *merged, uint64_t step_ns)
{
	struct slot_summary s = merged->summary;
	int64_t end_wall_ns = MAX(p->end_wall_ns, merged->end_wall_ns);
	if (step_ns) {
		s.start_wall_ns = (int64_t)(s.number * step_ns);
		s.duration_ns = step_ns;
	}
	add_summary(p, &s, &(struct translation){.host = profile_string(p, merged->host)});
	p->end_wall_ns = end_wall_ns;
	if (s.wait_period_ns)
		p->n_slots_with_waits += merged->n_slots - 1;
	else if (s.active_ns)
		p->n_slots_without_waits += merged->n_active - 1;
	if (s.n_samples && s.period_ns)
		p->period_ns = MIN(p->period_ns ?: UINT64_MAX, s.period_ns);
}

static void add_merged_sightings(struct loader *l, struct translation *t, const struct merged *m)
{
	for (guint i = 0; i < m->sightings->len; i++) {
		const struct merged_sighting *s =
			&g_array_index(m->sightings, struct merged_sighting, i);
		const struct merged_thread *thread =
			&g_array_index(m->threads, struct merged_thread, s->thread);
		uint32_t process = sightings_process(
			l->plan.sightings, profile_string(l->profile, thread->host), thread->pid);
		sightings_note_life(l->plan.sightings, process, s->first_ns);
		sightings_note_life(l->plan.sightings, process, s->last_ns);
		note_sighting(l, t, s->node, process);
	}
}

void loader_add_merged(struct loader *l, const struct merged *m, const struct merged_part *part)
{
	struct translation *t = &(struct translation){.tables = m->tables};
	translation_start(l, t, m->threads->len);
	struct profile *p = l->profile;
	p->is_partial = m->lacks_shard || m->is_unreplicated;
	g_autofree char *scope =
		g_strdup_printf("%sfleet%s%s%s", p->is_partial ? "PARTIAL " : "",
				*part->scope ? " (" : "", part->scope, *part->scope ? ")" : "");
	p->fleet_scope = profile_string(p, scope);
	for (guint i = 0; i < part->slots->len; i++)
		add_merged_slots(p, &g_array_index(part->slots, struct merged_slots, i),
				 m->step_ns);
	for (guint i = 0; i < part->notes->len && p->notes->len < MAX_NOTES; i++)
		add_once(p->notes, profile_string(p, part->notes->pdata[i]));
	for (guint i = 0; i < part->samples->len && !l->is_full; i++) {
		t->merged = &g_array_index(part->samples, struct merged_samples, i);
		uint32_t index = t->merged->like.thread;
		const struct merged_thread *thread =
			&g_array_index(m->threads, struct merged_thread, index);
		if (!t->threads[index])
			t->threads[index] = 1 + thread_table_find(&l->threads, thread,
								  thread->labels ?: "", m->target);
		if (add_sample(l, t, profile_slot(p, t->merged->slots), &t->merged->like) &&
		    l->plan.depth == LOAD_SAMPLES)
			g_array_append_val(p->sample_counts, t->merged->n_samples);
	}
	if (part == m->parts)
		add_merged_sightings(l, t, m);
	translation_clear(t);
}

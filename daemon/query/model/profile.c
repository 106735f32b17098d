#include "query/model/profile.h"

#include "base/clock.h"
#include "query/model/demangle.h"
#include "query/model/line_origins.h"
#include "query/reply/wording.h"

struct profile *profile_new(void)
{
	struct profile *p = g_new(struct profile, 1);
	*p = (struct profile){
		.objects = g_array_new(FALSE, FALSE, sizeof(struct object)),
		.functions = g_array_new(FALSE, FALSE, sizeof(struct function)),
		.frames = g_array_new(FALSE, FALSE, sizeof(struct frame)),
		.stacks = g_array_new(FALSE, FALSE, sizeof(struct stack)),
		.threads = g_array_new(FALSE, FALSE, sizeof(struct thread)),
		.slots = g_array_new(FALSE, FALSE, sizeof(struct profile_slot)),
		.samples = g_array_new(FALSE, FALSE, sizeof(struct sample)),
		.sample_counts = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.shares = g_array_new(FALSE, FALSE, sizeof(struct stack_share)),
		.hits = g_array_new(FALSE, FALSE, sizeof(struct hit)),
		.waits = g_array_new(FALSE, FALSE, sizeof(struct wait)),
		.wait_hits = g_array_new(FALSE, FALSE, sizeof(struct wait_hit)),
		.hosts = g_ptr_array_new(),
		.notes = g_ptr_array_new(),
		.strings = g_string_chunk_new(1 << 16),
	};
	for (int i = 0; i < N_GRAINS; i++)
		p->whole_costs[i] = g_array_new(FALSE, TRUE, sizeof(struct call_group));
	g_array_append_vals(p->stacks, &(struct stack){.frame = PROFILE_NONE}, 1);
	return p;
}

void profile_free(struct profile *p)
{
	if (!p)
		return;
	profile_free(p->baseline);
	line_origins_free(p->line_origins);
	GArray *arrays[] = {p->objects, p->functions, p->frames,        p->stacks,
			    p->threads, p->slots,     p->samples,       p->hits,
			    p->waits,   p->wait_hits, p->sample_counts, p->shares};
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
	for (int i = 0; i < N_GRAINS; i++)
		g_array_unref(p->whole_costs[i]);
	g_ptr_array_unref(p->hosts);
	g_ptr_array_unref(p->notes);
	g_string_chunk_free(p->strings);
	g_free(p);
}

const char *profile_string(struct profile *p, const char *bytes)
{
	g_autofree char *text = name_printable(bytes);
	return g_string_chunk_insert_const(p->strings, text);
}

char *profile_range_text(const struct profile *p)
{
	if (p->fleet_scope)
		return g_strdup(p->fleet_scope);
	return g_strconcat(wording_slots(p->first_slot, p->last_slot).text,
			   p->slots_of ? " of " : NULL, p->slots_of, NULL);
}

uint64_t profile_count(const struct profile *p, uint64_t time_ns)
{
	uint64_t unit_ns = measures[p->measure].is_periodic ? p->period_ns : NSEC_PER_USEC;
	return (time_ns + unit_ns / 2) / unit_ns;
}

uint64_t profile_count_part(const struct profile *p, uint64_t time_ns, uint64_t *sum_ns)
{
	uint64_t before = profile_count(p, *sum_ns);
	*sum_ns += time_ns;
	return profile_count(p, *sum_ns) - before;
}

double profile_percent(const struct profile *p, uint64_t time_ns)
{
	return p->time_ns ? 100.0 * (double)time_ns / (double)p->time_ns : 0;
}

uint64_t profile_n_cut(const struct profile *p)
{
	uint64_t n_cut = 0;
	for (int end = STACK_CUT_DEPTH; end < N_STACK_ENDS; end++)
		n_cut += p->n_ends[end];
	return n_cut;
}

char *profile_place(const struct profile *p, const struct function *f, const char *file,
		    uint32_t line)
{
	if (*file) {
		g_autofree char *name = g_path_get_basename(file);
		return line ? g_strdup_printf("%s:%u", name, line) : g_steal_pointer(&name);
	}
	if (f->object != PROFILE_NONE)
		return g_strdup(profile_object(p, f->object)->name);
	return g_strdup(f->kind == FUNCTION_KERNEL ? "kernel" : "");
}

void profile_stack_frames(const struct profile *p, uint32_t stack, GArray *frames)
{
	guint depth = 0;
	for (uint32_t s = stack; s; s = profile_stack(p, s)->parent)
		depth++;
	g_array_set_size(frames, depth);
	for (uint32_t s = stack; s; s = profile_stack(p, s)->parent)
		g_array_index(frames, uint32_t, --depth) = profile_stack(p, s)->frame;
}

struct cost *profile_tally(const struct profile *p, const uint32_t keys[], size_t n_keys)
{
	struct cost *costs = g_new0(struct cost, n_keys);
	g_autofree uint32_t *counted_for = g_new0(uint32_t, n_keys);
	for (uint32_t leaf = 1; leaf < p->stacks->len; leaf++) {
		const struct cost *own = &profile_stack(p, leaf)->cost;
		if (!own->n_self)
			continue;
		if (keys[leaf] != PROFILE_NONE) {
			costs[keys[leaf]].self_ns += own->self_ns;
			costs[keys[leaf]].n_self += own->n_self;
		}
		for (uint32_t s = leaf; s; s = profile_stack(p, s)->parent) {
			uint32_t key = keys[s];
			if (key == PROFILE_NONE || counted_for[key] == leaf)
				continue;
			counted_for[key] = leaf;
			costs[key].total_ns += own->self_ns;
			costs[key].n_total += own->n_self;
		}
	}
	return costs;
}

uint32_t profile_n_calls(const struct profile *p, enum grain grain)
{
	return profile_is_pruned(p) ? p->whole_costs[grain]->len : p->stacks->len;
}

struct frame_call profile_call(const struct profile *p, enum grain grain, uint32_t index)
{
	if (profile_is_pruned(p))
		return g_array_index(p->whole_costs[grain], struct call_group, index).call;
	const struct stack *s = profile_stack(p, index);
	return (struct frame_call){profile_stack(p, s->parent)->frame, s->frame};
}

struct cost *profile_tally_calls(const struct profile *p, enum grain grain, const uint32_t keys[],
				 size_t n_keys)
{
	if (!profile_is_pruned(p))
		return profile_tally(p, keys, n_keys);
	struct cost *costs = g_new0(struct cost, n_keys);
	for (guint i = 1; i < p->whole_costs[grain]->len; i++)
		if (keys[i] != PROFILE_NONE)
			cost_add(&costs[keys[i]],
				 &g_array_index(p->whole_costs[grain], struct call_group, i).cost);
	return costs;
}

struct cost *profile_tally_functions(const struct profile *p)
{
	g_autofree uint32_t *keys = g_new0(uint32_t, profile_n_calls(p, GRAIN_FUNCTION));
	for (uint32_t i = 1; i < profile_n_calls(p, GRAIN_FUNCTION); i++)
		keys[i] = profile_frame(p, profile_call(p, GRAIN_FUNCTION, i).frame)->function;
	return profile_tally_calls(p, GRAIN_FUNCTION, keys, p->functions->len);
}

#define SWAP(a, b)                   \
	do {                         \
		__auto_type c = (a); \
		(a) = (b);           \
		(b) = c;             \
	} while (0)

void profile_start_over(struct profile *p)
{
	auto_free(profile) old = profile_new();
	SWAP(*p, *old);
	SWAP(p->objects, old->objects);
	SWAP(p->functions, old->functions);
	SWAP(p->frames, old->frames);
	SWAP(p->strings, old->strings);
	p->target = old->target;
	p->recorded_by = old->recorded_by;
	p->service = old->service;
	p->picks_services = old->picks_services;
	p->slots_of = old->slots_of;
	p->measure = old->measure;
	for (guint i = 0; i < p->objects->len; i++) {
		struct object *o = profile_object(p, i);
		o->n_self = o->n_unnamed = o->n_cut = 0;
	}
	for (guint i = 0; i < p->functions->len; i++)
		profile_function(p, i)->calls = (struct function_calls){0};
}

/* Copies to the baseline the table entries that it lacks. With `counts`, the counts in those
 * entries move to the baseline and are zeroed in `p`. Without, the baseline's copies get zeros. */
static void share_tables(struct profile *p, bool counts)
{
	struct profile *b = p->baseline;
	GArray *from[] = {p->objects, p->functions, p->frames, p->stacks, p->threads};
	GArray *to[] = {b->objects, b->functions, b->frames, b->stacks, b->threads};
	guint first_object = b->objects->len, first_stack = b->stacks->len;
	guint first_thread = b->threads->len;
	for (size_t i = 0; i < G_N_ELEMENTS(from); i++)
		if (from[i]->len > to[i]->len)
			g_array_append_vals(
				to[i], from[i]->data + to[i]->len * g_array_get_element_size(to[i]),
				from[i]->len - to[i]->len);

	struct profile *blank = counts ? p : b;
	for (guint i = first_object; i < p->objects->len; i++) {
		struct object *o = profile_object(blank, i);
		o->n_self = o->n_unnamed = o->n_cut = 0;
	}
	for (guint i = first_stack; i < p->stacks->len; i++)
		profile_stack(blank, i)->cost = (struct cost){0};
	for (guint i = first_thread; i < p->threads->len; i++)
		profile_thread(blank, i)->time_ns = profile_thread(blank, i)->n_samples = 0;
}

void profile_make_baseline(struct profile *p)
{
	struct profile *b = profile_new(), counted = *p, empty = *b;
	*b = counted;
	b->objects = empty.objects;
	b->functions = empty.functions;
	b->frames = empty.frames;
	b->stacks = empty.stacks;
	b->threads = empty.threads;
	b->waits = empty.waits;
	b->strings = empty.strings;
	*p = (struct profile){
		.target = counted.target,
		.recorded_by = counted.recorded_by,
		.service = counted.service,
		.picks_services = counted.picks_services,
		.slots_of = counted.slots_of,
		.measure = counted.measure,
		.objects = counted.objects,
		.functions = counted.functions,
		.frames = counted.frames,
		.stacks = counted.stacks,
		.threads = counted.threads,
		.slots = empty.slots,
		.samples = empty.samples,
		.sample_counts = empty.sample_counts,
		.shares = empty.shares,
		.hits = empty.hits,
		.waits = counted.waits,
		.wait_hits = empty.wait_hits,
		.hosts = empty.hosts,
		.notes = empty.notes,
		.baseline = b,
		.strings = counted.strings,
	};
	memcpy(p->whole_costs, empty.whole_costs, sizeof(p->whole_costs));
	share_tables(p, true);
}

/* Replaces each function's cost in the pruned stacks by its exact cost from before pruning. */
static void take_whole_costs(struct profile *p)
{
	g_autofree struct cost *costs = profile_tally_functions(p);
	for (guint i = 0; i < p->functions->len; i++) {
		struct function *f = profile_function(p, i);
		/* A loss of up to 1% is ignored, since reports round by more than that. */
		f->is_pruned |= f->cost.total_ns < costs[i].total_ns - costs[i].total_ns / 100;
		if (p->baseline)
			f->is_pruned |= profile_function(p->baseline, i)->is_pruned;
		f->cost = costs[i];
	}
}

void profile_add_up(struct profile *p)
{
	if (p->baseline) {
		share_tables(p, false);
		profile_add_up(p->baseline);
	}
	g_autofree uint32_t *functions = g_new0(uint32_t, p->stacks->len);
	for (uint32_t i = p->stacks->len - 1; i > 0; i--) {
		struct stack *s = profile_stack(p, i);
		s->cost.total_ns += s->cost.self_ns;
		s->cost.n_total += s->cost.n_self;
		profile_stack(p, s->parent)->cost.total_ns += s->cost.total_ns;
		profile_stack(p, s->parent)->cost.n_total += s->cost.n_total;
		functions[i] = profile_frame(p, s->frame)->function;
	}
	g_autofree struct cost *costs = profile_tally(p, functions, p->functions->len);
	for (guint i = 0; i < p->functions->len; i++)
		profile_function(p, i)->cost = costs[i];
	if (profile_is_pruned(p) || (p->baseline && profile_is_pruned(p->baseline)))
		take_whole_costs(p);
}

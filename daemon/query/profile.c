#include "query/profile.h"

#include "base/clock.h"
#include "query/demangle.h"
#include "query/wording.h"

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
		.hits = g_array_new(FALSE, FALSE, sizeof(struct hit)),
		.waits = g_array_new(FALSE, FALSE, sizeof(struct wait)),
		.wait_hits = g_array_new(FALSE, FALSE, sizeof(struct wait_hit)),
		.hosts = g_ptr_array_new(),
		.notes = g_ptr_array_new(),
		.strings = g_string_chunk_new(1 << 16),
	};
	g_array_append_vals(p->stacks, &(struct stack){.frame = PROFILE_NONE}, 1);
	return p;
}

void profile_free(struct profile *p)
{
	if (!p)
		return;
	profile_free(p->baseline);
	GArray *arrays[] = {p->objects, p->functions, p->frames,       p->stacks,
			    p->threads, p->slots,     p->samples,      p->hits,
			    p->waits,   p->wait_hits, p->sample_counts};
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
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
	return g_strdup(p->fleet_scope ?: wording_slots(p->first_slot, p->last_slot).text);
}

uint64_t profile_count(const struct profile *p, uint64_t time_ns)
{
	uint64_t unit_ns = p->measure == MEASURE_CPU ? p->period_ns : NSEC_PER_USEC;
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

/* Gives the baseline the entries that it lacks, and with `counts` their counts too. */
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
		.measure = counted.measure,
		.objects = counted.objects,
		.functions = counted.functions,
		.frames = counted.frames,
		.stacks = counted.stacks,
		.threads = counted.threads,
		.slots = empty.slots,
		.samples = empty.samples,
		.sample_counts = empty.sample_counts,
		.hits = empty.hits,
		.waits = counted.waits,
		.wait_hits = empty.wait_hits,
		.hosts = empty.hosts,
		.notes = empty.notes,
		.baseline = b,
		.strings = counted.strings,
	};
	share_tables(p, true);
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
}

#include "query/load/stack_filter.h"

#include "base/clock.h"
#include "query/load/whole_costs.h"

/* In a survey, this caps the weight of a sample that the measure does not count. Otherwise idle
 * threads would outweigh the time that is measured. */
#define MAX_UNCOUNTED_WEIGHT_NS (10 * NSEC_PER_MSEC)

struct link {
	uint32_t parent, item;
};

struct shape_key {
	uint32_t path, root, end;
	struct language_thread thread;
};

/* The result of naming and filtering a recorded stack. */
struct shape {
	uint32_t stack;
	uint32_t cut_in; /* The object in which unwinding stopped, or PROFILE_NONE. */
	enum stack_end end;
	bool is_approximate;
};

/* How the filters classify a function. This is cached, so that the regular expressions run once per
 * function. */
enum trait {
	TRAIT_FOCUSED = 1 << 0,
	TRAIT_IGNORED = 1 << 1,
	TRAIT_KERNEL = 1 << 2,
	TRAIT_ONLY = 1 << 3, /* It belongs to the only language that is to be shown. */
};

struct stack_filter {
	struct profile *profile;
	struct namer *namer;
	const struct filter *filter;
	struct intern paths;      /* struct link, of sites. */
	struct intern stacks;     /* struct link, of frames, for each of the profile's stacks. */
	struct intern shape_keys; /* For each of `shapes`. */
	GArray *shapes;
	GByteArray *traits;     /* For each function. */
	GArray *sites, *frames; /* The current stack, innermost first. */
	GArray *shown;          /* The current stack after filtering, outermost first. */
	GArray *hidden;         /* A bool for each of `frames`: it is a runtime's own. */

	/* NULL unless stacks are pruned. Without it there is no `whole_costs` either. */
	struct pruner *pruner;
	struct whole_costs *whole_costs;
	GArray *pruned; /* `shown` after pruning. */
};

struct stack_filter *stack_filter_new(struct profile *profile, struct namer *namer,
				      const struct filter *filter, struct pruner *pruner)
{
	struct stack_filter *s = g_new(struct stack_filter, 1);
	*s = (struct stack_filter){
		.profile = profile,
		.namer = namer,
		.filter = filter,
		.paths = INTERN_INIT(struct link),
		.stacks = INTERN_INIT(struct link),
		.shape_keys = INTERN_INIT(struct shape_key),
		.shapes = g_array_new(FALSE, FALSE, sizeof(struct shape)),
		.traits = g_byte_array_new(),
		.sites = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.frames = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.shown = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.hidden = g_array_new(FALSE, FALSE, sizeof(bool)),
		.pruner = pruner,
		.pruned = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	intern_add(&s->paths, &(struct link){0, PROFILE_NONE});
	intern_add(&s->stacks, &(struct link){0, PROFILE_NONE});
	return s;
}

void stack_filter_free(struct stack_filter *s)
{
	if (!s)
		return;
	intern_clear(&s->paths);
	intern_clear(&s->stacks);
	intern_clear(&s->shape_keys);
	g_array_unref(s->shapes);
	g_byte_array_unref(s->traits);
	g_array_unref(s->sites);
	g_array_unref(s->frames);
	g_array_unref(s->shown);
	g_array_unref(s->hidden);
	whole_costs_free(s->whole_costs);
	g_array_unref(s->pruned);
	g_free(s);
}

uint32_t stack_filter_path(struct stack_filter *s, uint32_t parent, uint32_t site)
{
	return intern_add(&s->paths, &(struct link){parent, site});
}

size_t stack_filter_size(const struct stack_filter *s)
{
	return MAX(s->stacks.n_items, MAX(s->paths.n_items, s->shapes->len));
}

static bool matches(const GRegex *regex, const struct function *f)
{
	return regex && (g_regex_match(regex, f->name, 0, NULL) ||
			 (f->label != f->name && g_regex_match(regex, f->label, 0, NULL)));
}

static uint8_t find_traits(const struct stack_filter *s, const struct function *f)
{
	return (matches(s->filter->focus, f) ? TRAIT_FOCUSED : 0) |
	       (matches(s->filter->ignore, f) ? TRAIT_IGNORED : 0) |
	       (f->kind == FUNCTION_KERNEL ? TRAIT_KERNEL : 0) |
	       (f->language && f->language == s->filter->only && !f->runtime ? TRAIT_ONLY : 0);
}

static uint8_t frame_traits(struct stack_filter *s, uint32_t frame)
{
	uint32_t function = profile_frame(s->profile, frame)->function;
	while (s->traits->len <= function) {
		uint8_t traits = find_traits(s, profile_function(s->profile, s->traits->len));
		g_byte_array_append(s->traits, &traits, 1);
	}
	return s->traits->data[function];
}

static bool is_shown(struct stack_filter *s, uint32_t frame, bool is_hidden)
{
	const struct filter *filter = s->filter;
	uint8_t of_frame = frame_traits(s, frame);
	if (filter->frames == SHOW_ONE_LANGUAGE)
		return of_frame & TRAIT_ONLY;
	if (of_frame & TRAIT_KERNEL)
		return !filter->no_kernel;
	return filter->frames == SHOW_NATIVE || !is_hidden;
}

/* Returns the marker that stands for what the runtime was doing, or PROFILE_NONE. */
static uint32_t mark_activity(struct stack_filter *s, const struct runtime_activity *activity)
{
	if (!activity)
		return PROFILE_NONE;
	uint32_t marker = namer_marker(s->namer, activity->label);
	profile_frame_function(s->profile, marker)->activity = activity;
	return marker;
}

static bool shows_activity(const struct filter *filter, const struct language_part *part)
{
	return part->activity &&
	       (filter->frames == SHOW_DEFAULT ||
		(filter->frames == SHOW_ONE_LANGUAGE && filter->only == part->within));
}

static uint32_t find_stack(struct stack_filter *s, const GArray *frames)
{
	GArray *stacks = s->profile->stacks;
	uint32_t stack = 0;
	for (guint i = 0; i < frames->len; i++) {
		struct link link = {stack, g_array_index(frames, uint32_t, i)};
		stack = intern_add(&s->stacks, &link);
		if (stack == stacks->len)
			g_array_append_vals(stacks, &(struct stack){link.parent, link.item}, 1);
	}
	return stack;
}

/* Sets s->frames to the frames of s->sites. */
static void name_sites(struct stack_filter *s)
{
	uint32_t *sites = (uint32_t *)s->sites->data, caller = PROFILE_NONE;
	for (guint i = s->sites->len; i-- > 0;)
		caller = sites[i] = namer_called_site(s->namer, caller, sites[i]);
	g_array_set_size(s->frames, 0);
	for (guint i = 0; i < s->sites->len; i++) {
		struct frame_run run = namer_frames(s->namer, sites[i]);
		for (uint32_t frame = run.first + run.n_frames; frame-- > run.first;)
			g_array_append_val(s->frames, frame);
	}
}

static void show_marker(struct stack_filter *s, const char *label)
{
	g_array_append_vals(s->shown, &(uint32_t){namer_marker(s->namer, label)}, 1);
}

/* Applies the filters to s->frames, and puts the result in s->shown. The returned shape's `stack`
 * is PROFILE_NONE if the filter drops the sample. Otherwise it is 0, for the caller to set. */
static struct shape show_frames(struct stack_filter *s, const struct stack_filter_samples *samples,
				bool is_too_deep)
{
	const uint32_t *frames = (const uint32_t *)s->frames->data;
	guint n_frames = s->frames->len;
	struct language_part part =
		language_part_find(s->profile, frames, n_frames, samples->thread, samples->end);
	enum stack_end end = language_part_end(&part, s->filter, samples->end);
	bool is_cut = is_too_deep || stack_end_is_cut(end);
	uint32_t truncated = is_cut ? namer_marker(s->namer, "[truncated]") : PROFILE_NONE;
	uint32_t activity = mark_activity(s, part.activity);

	/* --focus and --ignore see hidden frames and markers too. */
	uint8_t traits = is_cut ? frame_traits(s, truncated) : 0;
	traits |= part.activity ? frame_traits(s, activity) : 0;
	for (guint i = 0; i < n_frames; i++)
		traits |= frame_traits(s, frames[i]);
	if ((traits & TRAIT_IGNORED) || (s->filter->focus && !(traits & TRAIT_FOCUSED)))
		return (struct shape){PROFILE_NONE, PROFILE_NONE, end};

	bool *hidden = (bool *)g_array_set_size(s->hidden, n_frames)->data;
	language_part_hide(&part, s->profile, frames, n_frames, hidden);
	uint32_t *shown = (uint32_t *)g_array_set_size(s->shown, n_frames + 3)->data;
	guint n_shown = 0;
	if (samples->root != PROFILE_NONE)
		shown[n_shown++] = samples->root;
	guint n_roots = n_shown;
	if (is_cut)
		shown[n_shown++] = truncated;
	for (guint i = n_frames; i-- > 0;) {
		if (i + 1 == part.n_busy && shows_activity(s->filter, &part))
			shown[n_shown++] = activity;
		if (is_shown(s, frames[i], hidden[i]))
			shown[n_shown++] = frames[i];
	}
	bool is_approximate =
		n_shown && profile_frame(s->profile, shown[n_shown - 1])->is_approximate;
	g_array_set_size(s->shown, n_shown);
	/* If no frame is left, a marker stands in, so that the time is still shown. */
	if (n_shown == n_roots)
		show_marker(s, !n_frames                                ? "[unknown]"
			       : s->filter->frames == SHOW_ONE_LANGUAGE ? "[native]"
									: "[kernel]");
	return (struct shape){0,
			      is_cut && n_frames
				      ? profile_frame(s->profile, frames[n_frames - 1])->object
				      : PROFILE_NONE,
			      end, is_approximate};
}

static struct shape make_shape(struct stack_filter *s, uint32_t path,
			       const struct stack_filter_samples *samples)
{
	g_array_set_size(s->sites, 0);
	for (unsigned depth = 0; path && depth < STACK_FILTER_MAX_DEPTH; depth++) {
		const struct link *link = (const struct link *)s->paths.items + path;
		g_array_append_val(s->sites, link->item);
		path = link->parent;
	}
	name_sites(s);
	struct shape shape = show_frames(s, samples, path != 0);
	if (shape.stack != PROFILE_NONE)
		shape.stack = find_stack(s, s->shown);
	return shape;
}

static uint32_t count_shape(struct profile *p, struct shape shape,
			    const struct stack_filter_samples *samples)
{
	if (shape.stack == PROFILE_NONE || !samples->n_samples)
		return shape.stack;
	profile_stack(p, shape.stack)->cost.self_ns += samples->weight_ns;
	profile_stack(p, shape.stack)->cost.n_self += samples->n_samples;
	p->n_ends[MIN(shape.end, N_STACK_ENDS - 1)] += samples->n_samples;
	p->n_approximate += shape.is_approximate ? samples->n_samples : 0;
	if (shape.cut_in != PROFILE_NONE)
		profile_object(p, shape.cut_in)->n_cut += samples->n_samples;
	return shape.stack;
}

uint32_t stack_filter_add(struct stack_filter *s, uint32_t path,
			  const struct stack_filter_samples *samples)
{
	struct shape_key key = {path, samples->root, samples->end, samples->thread};
	uint32_t index = intern_add(&s->shape_keys, &key);
	if (index == s->shapes->len) {
		struct shape made = make_shape(s, path, samples);
		g_array_append_val(s->shapes, made);
	}
	return count_shape(s->profile, g_array_index(s->shapes, struct shape, index), samples);
}

/* Counts the unnamed frames of the current stack. This cannot wait for stack_filter_finish(),
 * because the pruner may remove those frames. */
static void count_unnamed(struct stack_filter *s, uint64_t n_samples)
{
	struct profile *p = s->profile;
	GArray *objects = g_array_set_size(s->frames, 0);
	bool has_unnamed = false;
	for (guint i = 0; i < s->shown->len; i++) {
		const struct frame *f = profile_frame(p, g_array_index(s->shown, uint32_t, i));
		if (!profile_function(p, f->function)->unnamed)
			continue;
		has_unnamed = true;
		guint at = 0;
		while (at < objects->len && g_array_index(objects, uint32_t, at) != f->object)
			at++;
		if (at == objects->len && f->object != PROFILE_NONE) {
			g_array_append_val(objects, f->object);
			profile_object(p, f->object)->n_unnamed += n_samples;
		}
	}
	p->n_unnamed += has_unnamed ? n_samples : 0;
}

uint32_t stack_filter_add_sites(struct stack_filter *s, const GArray *sites,
				const struct stack_filter_samples *samples)
{
	g_array_append_vals(g_array_set_size(s->sites, 0), sites->data,
			    MIN(sites->len, STACK_FILTER_MAX_DEPTH));
	name_sites(s);
	struct shape shape = show_frames(s, samples, sites->len > STACK_FILTER_MAX_DEPTH);
	if (shape.stack == PROFILE_NONE)
		return PROFILE_NONE;
	if (pruner_is_surveying(s->pruner)) {
		pruner_survey(s->pruner, s->shown,
			      MIN(samples->weight_ns,
				  samples->n_samples ? UINT64_MAX : MAX_UNCOUNTED_WEIGHT_NS));
		return PROFILE_NONE;
	}

	if (samples->n_samples) {
		s->whole_costs = s->whole_costs ?: whole_costs_new(s->profile);
		whole_costs_add(s->whole_costs, s->shown, samples->weight_ns, samples->n_samples);
		count_unnamed(s, samples->n_samples);
	}
	g_array_append_vals(g_array_set_size(s->pruned, 0), s->shown->data, s->shown->len);
	size_t n_roots = (samples->root != PROFILE_NONE) + stack_end_is_cut(shape.end);
	if (pruner_prune(s->pruner, s->pruned, n_roots, samples->is_wait))
		s->profile->n_pruned += samples->n_samples;
	shape.stack = find_stack(s, s->pruned);
	return count_shape(s->profile, shape, samples);
}

const GArray *stack_filter_whole_frames(struct stack_filter *s, uint32_t stack)
{
	if (!s->pruner)
		profile_stack_frames(s->profile, stack, s->shown);
	return s->shown;
}

static void count_unnamed_stacks(struct profile *p)
{
	g_autofree uint32_t *objects = g_new0(uint32_t, p->stacks->len);
	g_autofree bool *has_unnamed = g_new0(bool, p->stacks->len);
	for (guint i = 1; i < p->stacks->len; i++) {
		const struct stack *stack = profile_stack(p, i);
		bool unnamed = profile_frame_function(p, stack->frame)->unnamed;
		objects[i] = unnamed ? profile_frame(p, stack->frame)->object : PROFILE_NONE;
		has_unnamed[i] = unnamed || has_unnamed[stack->parent];
		p->n_unnamed += has_unnamed[i] ? stack->cost.n_self : 0;
	}
	g_autofree struct cost *costs = profile_tally(p, objects, p->objects->len);
	for (guint i = 0; i < p->objects->len; i++)
		profile_object(p, i)->n_unnamed = costs[i].n_total;
}

void stack_filter_finish(struct stack_filter *s)
{
	struct profile *p = s->profile;
	for (guint i = 1; i < p->stacks->len; i++) {
		const struct stack *stack = profile_stack(p, i);
		const struct frame *frame = profile_frame(p, stack->frame);
		if (frame->object != PROFILE_NONE)
			profile_object(p, frame->object)->n_self += stack->cost.n_self;
		if (profile_function(p, frame->function)->unnamed)
			p->n_unnamed_leaf += stack->cost.n_self;
	}
	if (!s->pruner)
		count_unnamed_stacks(p);
	else if (pruner_is_surveying(s->pruner))
		pruner_begin_survey(s->pruner);
	g_clear_pointer(&s->whole_costs, whole_costs_free);
}

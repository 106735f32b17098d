#include "query/shaper.h"

#include "query/python.h"

/* No recording is this deep, but a damaged file could make every stack cost its whole table. */
#define MAX_DEPTH 4096

struct link {
	uint32_t parent, item;
};

struct shape_key {
	uint32_t path, root, end, zero;
};

struct shape {
	uint32_t stack;
	uint32_t cut_in; /* The object in which the walk stopped, or PROFILE_NONE. */
	enum stack_end end;
};

/* What the filters make of a function. */
enum trait {
	TRAIT_FOCUSED = 1 << 0,
	TRAIT_IGNORED = 1 << 1,
	TRAIT_KERNEL = 1 << 2,
	TRAIT_PYTHON = 1 << 3,
};

struct shaper {
	struct profile *profile;
	struct namer *namer;
	const struct filter *filter;
	struct intern paths;      /* struct link, of sites. */
	struct intern stacks;     /* struct link, of frames, for each of the profile's stacks. */
	struct intern shape_keys; /* For each of `shapes`. */
	GArray *shapes;
	GByteArray *traits; /* For each function. */
	GArray *frames;     /* The stack in hand, innermost first. */
};

struct shaper *shaper_new(struct profile *profile, struct namer *namer, const struct filter *filter)
{
	struct shaper *s = g_new(struct shaper, 1);
	*s = (struct shaper){
		.profile = profile,
		.namer = namer,
		.filter = filter,
		.paths = INTERN_INIT(struct link),
		.stacks = INTERN_INIT(struct link),
		.shape_keys = INTERN_INIT(struct shape_key),
		.shapes = g_array_new(FALSE, FALSE, sizeof(struct shape)),
		.traits = g_byte_array_new(),
		.frames = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	intern_add(&s->paths, &(struct link){0, PROFILE_NONE});
	intern_add(&s->stacks, &(struct link){0, PROFILE_NONE});
	return s;
}

void shaper_free(struct shaper *s)
{
	if (!s)
		return;
	intern_clear(&s->paths);
	intern_clear(&s->stacks);
	intern_clear(&s->shape_keys);
	g_array_unref(s->shapes);
	g_byte_array_unref(s->traits);
	g_array_unref(s->frames);
	g_free(s);
}

uint32_t shaper_path(struct shaper *s, uint32_t parent, uint32_t site)
{
	return intern_add(&s->paths, &(struct link){parent, site});
}

static bool matches(const GRegex *regex, const struct function *f)
{
	return regex && (g_regex_match(regex, f->name, 0, NULL) ||
			 (f->label != f->name && g_regex_match(regex, f->label, 0, NULL)));
}

static uint8_t find_traits(const struct shaper *s, const struct function *f)
{
	return (matches(s->filter->focus, f) ? TRAIT_FOCUSED : 0) |
	       (matches(s->filter->ignore, f) ? TRAIT_IGNORED : 0) |
	       (f->kind == FUNCTION_KERNEL ? TRAIT_KERNEL : 0) |
	       (f->kind == FUNCTION_PYTHON ? TRAIT_PYTHON : 0);
}

static uint8_t frame_traits(struct shaper *s, uint32_t frame)
{
	uint32_t function = profile_frame(s->profile, frame)->function;
	while (s->traits->len <= function) {
		uint8_t traits = find_traits(s, profile_function(s->profile, s->traits->len));
		g_byte_array_append(s->traits, &traits, 1);
	}
	return s->traits->data[function];
}

static bool is_shown(struct shaper *s, uint32_t frame, const struct python_part *python)
{
	const struct filter *filter = s->filter;
	uint8_t of_frame = frame_traits(s, frame);
	if (filter->frames == SHOW_PYTHON_ONLY)
		return of_frame & TRAIT_PYTHON;
	if (of_frame & TRAIT_KERNEL)
		return !filter->no_kernel;
	return filter->frames == SHOW_NATIVE || !python_part_hides(python, s->profile, frame);
}

static uint32_t push_frame(struct shaper *s, uint32_t parent, uint32_t frame)
{
	GArray *stacks = s->profile->stacks;
	uint32_t index = intern_add(&s->stacks, &(struct link){parent, frame});
	if (index == stacks->len)
		g_array_append_vals(stacks, &(struct stack){.parent = parent, .frame = frame}, 1);
	return index;
}

/* Fills s->frames. False if the path is too deep to take whole. */
static bool name_path(struct shaper *s, uint32_t path)
{
	g_array_set_size(s->frames, 0);
	for (unsigned depth = 0; path && depth < MAX_DEPTH; depth++) {
		const struct link *link = (const struct link *)s->paths.items + path;
		struct frame_run run = namer_frames(s->namer, link->item);
		guint at = s->frames->len;
		g_array_set_size(s->frames, at + run.n_frames);
		for (uint32_t i = run.n_frames; i-- > 0;)
			g_array_index(s->frames, uint32_t, at++) = run.first + i;
		path = link->parent;
	}
	return !path;
}

static struct shape make_shape(struct shaper *s, const struct shape_key *key)
{
	bool is_named = name_path(s, key->path);
	const uint32_t *frames = (const uint32_t *)s->frames->data;
	guint n_frames = s->frames->len;
	struct python_part python = python_part_find(s->profile, frames, n_frames);
	enum stack_end end = python_part_end(&python, s->filter, key->end);
	bool is_cut = !is_named || stack_end_is_cut(end);
	uint32_t truncated = is_cut ? namer_marker(s->namer, "[truncated]") : PROFILE_NONE;

	/* --focus and --ignore see hidden frames and markers too. */
	uint8_t traits = is_cut ? frame_traits(s, truncated) : 0;
	for (guint i = 0; i < n_frames; i++)
		traits |= frame_traits(s, frames[i]);
	if ((traits & TRAIT_IGNORED) || (s->filter->focus && !(traits & TRAIT_FOCUSED)))
		return (struct shape){PROFILE_NONE, PROFILE_NONE, end};

	uint32_t base = key->root == PROFILE_NONE ? 0 : push_frame(s, 0, key->root);
	uint32_t stack = is_cut ? push_frame(s, base, truncated) : base;
	for (guint i = n_frames; i-- > 0;)
		if (is_shown(s, frames[i], &python))
			stack = push_frame(s, stack, frames[i]);
	/* Hiding frames never hides time. */
	if (stack == base) {
		const char *label = !n_frames                               ? "[unknown]"
				    : s->filter->frames == SHOW_PYTHON_ONLY ? "[native]"
									    : "[kernel]";
		stack = push_frame(s, base, namer_marker(s->namer, label));
	}
	return (struct shape){stack,
			      is_cut && n_frames
				      ? profile_frame(s->profile, frames[n_frames - 1])->object
				      : PROFILE_NONE,
			      end};
}

static struct shape find_shape(struct shaper *s, uint32_t path, uint32_t root, enum stack_end end)
{
	struct shape_key key = {.path = path, .root = root, .end = end};
	uint32_t index = intern_add(&s->shape_keys, &key);
	if (index == s->shapes->len) {
		struct shape made = make_shape(s, &key);
		g_array_append_val(s->shapes, made);
	}
	return g_array_index(s->shapes, struct shape, index);
}

uint32_t shaper_find(struct shaper *s, uint32_t path, uint32_t root, enum stack_end end)
{
	return find_shape(s, path, root, end).stack;
}

uint32_t shaper_add(struct shaper *s, uint32_t path, uint32_t root, enum stack_end end,
		    uint64_t weight_ns, uint64_t n_samples)
{
	struct shape shape = find_shape(s, path, root, end);
	if (shape.stack == PROFILE_NONE)
		return PROFILE_NONE;

	struct profile *p = s->profile;
	profile_stack(p, shape.stack)->cost.self_ns += weight_ns;
	profile_stack(p, shape.stack)->cost.n_self += n_samples;
	p->n_ends[MIN(shape.end, N_STACK_ENDS - 1)] += n_samples;
	if (shape.cut_in != PROFILE_NONE)
		profile_object(p, shape.cut_in)->n_cut += n_samples;
	return shape.stack;
}

void shaper_finish(struct shaper *s)
{
	struct profile *p = s->profile;
	g_autofree uint32_t *objects = g_new0(uint32_t, p->stacks->len);
	g_autofree bool *has_unnamed = g_new0(bool, p->stacks->len);
	for (guint i = 1; i < p->stacks->len; i++) {
		const struct stack *stack = profile_stack(p, i);
		bool unnamed = profile_frame_function(p, stack->frame)->unnamed;
		uint32_t object = profile_frame(p, stack->frame)->object;
		if (object != PROFILE_NONE)
			profile_object(p, object)->n_self += stack->cost.n_self;
		objects[i] = unnamed ? object : PROFILE_NONE;
		has_unnamed[i] = unnamed || has_unnamed[stack->parent];
		p->n_unnamed += has_unnamed[i] ? stack->cost.n_self : 0;
		p->n_unnamed_leaf += unnamed ? stack->cost.n_self : 0;
	}
	g_autofree struct cost *costs = profile_tally(p, objects, p->objects->len);
	for (guint i = 0; i < p->objects->len; i++)
		profile_object(p, i)->n_unnamed = costs[i].n_total;
}

#include "query/load/whole_costs.h"

/* What the calls of one group share. Equal strings of a profile have one address. */
struct group_key {
	const char *file, *label;
	uint32_t line, function, callee, object;
	const char *detail;
};

/* The group that a call belongs to, at each grain. */
struct membership {
	uint32_t groups[N_GRAINS];
};

struct whole_costs {
	struct profile *profile;
	struct intern calls; /* struct frame_call */
	GArray *memberships; /* struct membership, for each of `calls`. */
	struct intern keys[N_GRAINS];
	uint64_t n_added;
};

struct whole_costs *whole_costs_new(struct profile *profile)
{
	struct whole_costs *w = g_new(struct whole_costs, 1);
	*w = (struct whole_costs){profile, INTERN_INIT(struct frame_call),
				  g_array_new(FALSE, FALSE, sizeof(struct membership))};
	for (int i = 0; i < N_GRAINS; i++) {
		w->keys[i] = INTERN_INIT(struct group_key);
		/* Entry 0 is a placeholder, like stack 0. */
		g_array_set_size(profile->whole_costs[i], 1);
	}
	return w;
}

void whole_costs_free(struct whole_costs *w)
{
	if (!w)
		return;
	intern_clear(&w->calls);
	g_array_unref(w->memberships);
	for (int i = 0; i < N_GRAINS; i++)
		intern_clear(&w->keys[i]);
	g_free(w);
}

static struct group_key key_of(const struct profile *p, enum grain grain, struct frame_call call)
{
	static const struct frame nobody = {.function = PROFILE_NONE};
	const struct frame *frame = profile_frame(p, call.frame);
	const struct frame *caller =
		call.caller == PROFILE_NONE ? &nobody : profile_frame(p, call.caller);
	const struct function *f = profile_function(p, frame->function);
	switch (grain) {
	case GRAIN_FUNCTION:
		return (struct group_key){.function = frame->function};
	case GRAIN_NAME_AND_PLACE:
		return (struct group_key){f->file, f->label, f->first_line,
					  .object = *f->file ? 0 : f->object, .detail = f->detail};
	case GRAIN_LINE:
		return (struct group_key){frame->line ? frame->file : NULL, NULL, frame->line,
					  frame->function};
	case GRAIN_CALL:
		return (struct group_key){.function = caller->function, .callee = frame->function};
	default:
		return (struct group_key){caller->line ? caller->file : NULL, NULL, caller->line,
					  caller->function, frame->function};
	}
}

static const struct membership *find_membership(struct whole_costs *w, struct frame_call call)
{
	uint32_t index = intern_add(&w->calls, &call);
	if (index == w->memberships->len) {
		struct membership m;
		for (int i = 0; i < N_GRAINS; i++) {
			struct group_key key = key_of(w->profile, i, call);
			GArray *groups = w->profile->whole_costs[i];
			m.groups[i] = 1 + intern_add(&w->keys[i], &key);
			if (m.groups[i] == groups->len)
				g_array_append_vals(groups, &(struct call_group){call}, 1);
		}
		g_array_append_val(w->memberships, m);
	}
	return &g_array_index(w->memberships, struct membership, index);
}

void whole_costs_add(struct whole_costs *w, const GArray *frames, uint64_t weight_ns,
		     uint64_t n_samples)
{
	w->n_added++;
	/* A group is counted once per sample, even with recursion. Starting at the innermost frame
	 * makes sure that the occurrence with the self time is the one counted. */
	for (guint at = frames->len; at-- > 0;) {
		const uint32_t *frame = &g_array_index(frames, uint32_t, at);
		const struct membership *m = find_membership(
			w, (struct frame_call){at ? frame[-1] : PROFILE_NONE, *frame});
		bool is_own = at + 1 == frames->len;
		struct cost cost = {is_own ? weight_ns : 0, weight_ns, is_own ? n_samples : 0,
				    n_samples};
		for (int i = 0; i < N_GRAINS; i++) {
			struct call_group *g = &g_array_index(w->profile->whole_costs[i],
							      struct call_group, m->groups[i]);
			if (g->counted_for != w->n_added)
				cost_add(&g->cost, &cost);
			g->counted_for = w->n_added;
		}
	}
}

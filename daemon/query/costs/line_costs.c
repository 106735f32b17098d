#include "query/costs/line_costs.h"

struct line_key {
	const char *file; /* Equal strings of a profile have one address. */
	uint32_t function, line;
};

uint32_t *line_costs_keys(const struct profile *p)
{
	struct intern distinct = INTERN_INIT(struct line_key);
	g_autofree uint32_t *first_frames = g_new(uint32_t, p->frames->len);
	uint32_t *keys = g_new(uint32_t, p->frames->len);
	for (guint i = 0; i < p->frames->len; i++) {
		const struct frame *f = profile_frame(p, i);
		uint32_t n_known = distinct.n_items;
		struct line_key key = {f->line ? f->file : NULL, f->function, f->line};
		uint32_t index = intern_add(&distinct, &key);
		if (index == n_known)
			first_frames[index] = i;
		keys[i] = first_frames[index];
	}
	intern_clear(&distinct);
	return keys;
}

static int compare_lines(const void *left, const void *right)
{
	return cost_compare(&((const struct line_cost *)left)->cost,
			    &((const struct line_cost *)right)->cost);
}

GArray *line_costs_new(const struct profile *p)
{
	g_autofree uint32_t *frame_keys = line_costs_keys(p);
	g_autofree uint32_t *keys = g_new0(uint32_t, profile_n_calls(p, GRAIN_LINE));
	for (uint32_t i = 1; i < profile_n_calls(p, GRAIN_LINE); i++)
		keys[i] = frame_keys[profile_call(p, GRAIN_LINE, i).frame];
	g_autofree struct cost *costs = profile_tally_calls(p, GRAIN_LINE, keys, p->frames->len);

	g_autofree uint64_t *n_approximate = g_new0(uint64_t, p->frames->len);
	for (guint i = 1; i < p->stacks->len && p->n_approximate; i++) {
		const struct stack *s = profile_stack(p, i);
		if (profile_frame(p, s->frame)->is_approximate)
			n_approximate[frame_keys[s->frame]] += s->cost.n_self;
	}

	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line_cost));
	for (guint i = 0; i < p->frames->len; i++)
		if (costs[i].n_total)
			g_array_append_vals(lines,
					    &(struct line_cost){i, costs[i], n_approximate[i]}, 1);
	g_array_sort(lines, compare_lines);
	return lines;
}

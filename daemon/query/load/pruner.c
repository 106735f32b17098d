#include "query/load/pruner.h"

#include "query/load/outline.h"

/* The outline gets only a fraction of max_stacks. The rest of the tree is left for the innermost
 * calls, which hang from the outline's nodes. */
#define STACKS_PER_OUTLINE_NODE 12
/* How many times smaller the outline by frame is than the one by function. Each prefix that keeps
 * its lines has a subtree of its own, so there must be few of them. */
#define FUNCTIONS_PER_FRAME 32
#define TIGHTENING 8

/* The number of innermost calls that a pruned stack keeps. Profile-guided compilers look at a
 * sample's two innermost functions. A wait needs more, because its cause shows further out. */
#define N_INNER_CALLS 2
#define N_INNER_CALLS_OF_WAIT 12

/* The common stack prefixes of one range. */
struct survey {
	struct outline *by_function, *by_frame;
};

struct pruner {
	struct profile *profile;
	struct namer *namer;
	uint32_t n_nodes; /* The number of nodes to keep in an outline by function. */
	unsigned n_tightenings;
	GArray *surveys;
	GArray *functions; /* uint32_t: the functions of the current stack. */
};

struct pruner *pruner_new(struct profile *profile, struct namer *namer, uint32_t max_stacks)
{
	struct pruner *p = g_new(struct pruner, 1);
	*p = (struct pruner){profile, namer, max_stacks / STACKS_PER_OUTLINE_NODE,
			     .surveys = g_array_new(FALSE, FALSE, sizeof(struct survey)),
			     .functions = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
	pruner_begin_survey(p);
	return p;
}

static struct survey *survey_at(const struct pruner *p, guint index)
{
	return &g_array_index(p->surveys, struct survey, index);
}

void pruner_free(struct pruner *p)
{
	if (!p)
		return;
	for (guint i = 0; i < p->surveys->len; i++) {
		outline_free(survey_at(p, i)->by_function);
		outline_free(survey_at(p, i)->by_frame);
	}
	g_array_unref(p->surveys);
	g_array_unref(p->functions);
	g_free(p);
}

bool pruner_is_surveying(const struct pruner *p)
{
	return !p->n_tightenings;
}

void pruner_begin_survey(struct pruner *p)
{
	struct survey s = {outline_new(p->n_nodes), outline_new(p->n_nodes / FUNCTIONS_PER_FRAME)};
	g_array_append_val(p->surveys, s);
}

static const uint32_t *list_functions(struct pruner *p, const uint32_t frames[], size_t n)
{
	uint32_t *functions = (uint32_t *)g_array_set_size(p->functions, n)->data;
	for (size_t i = 0; i < n; i++)
		functions[i] = profile_frame(p->profile, frames[i])->function;
	return functions;
}

void pruner_survey(struct pruner *p, const GArray *frames, uint64_t weight_ns)
{
	const struct survey *s = survey_at(p, p->surveys->len - 1);
	const uint32_t *path = (const uint32_t *)frames->data;
	outline_add(s->by_function, list_functions(p, path, frames->len), frames->len, weight_ns);
	outline_add(s->by_frame, path, frames->len, weight_ns);
}

bool pruner_tighten(struct pruner *p)
{
	if (p->n_tightenings++)
		p->n_nodes /= TIGHTENING;
	for (guint i = 0; i < p->surveys->len; i++) {
		outline_thin(survey_at(p, i)->by_function, p->n_nodes);
		outline_thin(survey_at(p, i)->by_frame, p->n_nodes / FUNCTIONS_PER_FRAME);
	}
	return p->n_nodes > 0;
}

/* Returns the index at which the innermost calls begin. An inlined function does not count as a
 * call, and neither do the kernel frames at the end of a wait. */
static size_t find_inner_calls(const struct pruner *p, const uint32_t frames[], size_t n,
			       bool is_wait)
{
	unsigned n_calls = N_INNER_CALLS;
	if (is_wait && p->n_nodes)
		n_calls = MAX(n_calls, N_INNER_CALLS_OF_WAIT / p->n_tightenings);
	while (is_wait && n &&
	       profile_frame_function(p->profile, frames[n - 1])->kind == FUNCTION_KERNEL)
		n--;
	while (n && n_calls)
		n_calls -= !profile_frame(p->profile, frames[--n])->inlined;
	return n;
}

bool pruner_prune(struct pruner *p, GArray *frames, size_t n_roots, bool is_wait)
{
	uint32_t *path = (uint32_t *)frames->data;
	size_t inner = find_inner_calls(p, path, frames->len, is_wait);
	const uint32_t *functions = list_functions(p, path, inner);
	size_t n_kept = n_roots, n_with_lines = n_roots;
	for (guint i = 0; i < p->surveys->len; i++) {
		size_t by_function = outline_depth(survey_at(p, i)->by_function, functions, inner);
		size_t by_frame = outline_depth(survey_at(p, i)->by_frame, path, inner);
		n_kept = MAX(n_kept, by_function);
		n_with_lines = MAX(n_with_lines, by_frame);
	}
	for (size_t i = n_with_lines; i < n_kept; i++) {
		p->profile->lacks_call_lines |= profile_frame(p->profile, path[i])->line > 0;
		path[i] = namer_bare_frame(p->namer, path[i]);
	}
	if (n_kept >= inner)
		return false;
	path[n_kept] = namer_marker(p->namer, PRUNED_LABEL);
	profile_frame_function(p->profile, path[n_kept])->is_pruned = true;
	g_array_remove_range(frames, n_kept + 1, inner - n_kept - 1);
	return true;
}

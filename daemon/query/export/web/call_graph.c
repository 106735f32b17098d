#include "query/export/web/call_graph.h"

/* With more than this, Graphviz is slow and its picture is unreadable. */
#define MAX_FUNCTIONS 80
#define MAX_EDGES 200

struct call_key {
	uint32_t caller, callee;
};

static uint32_t stack_function(const struct profile *p, uint32_t stack)
{
	return profile_frame(p, profile_stack(p, stack)->frame)->function;
}

static int compare_edges(const void *left, const void *right)
{
	const struct call_edge *a = left, *b = right;
	return (a->time_ns < b->time_ns) - (a->time_ns > b->time_ns);
}

/* Corrects the edges of a profile whose stacks were pruned (see query/load/pruner.h). Those stacks
 * lack some calls, but `whole_costs` has every direct call as it was before pruning. */
static void add_pruned_calls(const struct profile *p, const bool is_kept[], struct intern *calls,
			     GArray *edges)
{
	const GArray *groups = p->whole_costs[GRAIN_CALL];
	g_autoptr(GArray) direct_ns = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	for (guint i = 1; i < groups->len; i++) {
		const struct call_group *g = &g_array_index(groups, struct call_group, i);
		if (g->call.caller == PROFILE_NONE)
			continue;
		struct call_key call = {profile_frame(p, g->call.caller)->function,
					profile_frame(p, g->call.frame)->function};
		if (!is_kept[call.caller] || !is_kept[call.callee])
			continue;
		uint32_t key = intern_add(calls, &call);
		if (key == edges->len)
			g_array_append_vals(edges, &(struct call_edge){call.caller, call.callee},
					    1);
		uint64_t *sum_ns =
			&g_array_index(g_array_set_size(direct_ns, edges->len), uint64_t, key);
		*sum_ns += g->cost.total_ns;
		struct call_edge *edge = &g_array_index(edges, struct call_edge, key);
		edge->time_ns = MAX(edge->time_ns, *sum_ns);
		edge->is_indirect = false;
	}
}

/* Returns the calls between kept functions, the heaviest first. Where a stack passes through
 * functions that are not kept, the edge comes from the nearest kept caller. */
static GArray *find_edges(const struct profile *p, const bool is_kept[])
{
	struct intern calls = INTERN_INIT(struct call_key);
	g_autofree uint32_t *keys = g_new(uint32_t, p->stacks->len);
	g_autofree uint32_t *innermost_kept = g_new(uint32_t, p->stacks->len);
	/* Indexed by a call's number in `calls`. */
	g_autofree bool *is_direct = g_new0(bool, p->stacks->len);
	keys[0] = innermost_kept[0] = PROFILE_NONE;
	for (uint32_t s = 1; s < p->stacks->len; s++) {
		const struct stack *stack = profile_stack(p, s);
		struct call_key call = {innermost_kept[stack->parent], stack_function(p, s)};
		innermost_kept[s] = is_kept[call.callee] ? call.callee : call.caller;
		/* The pruning marker may hide functions that are kept, so no edge crosses it. */
		if (function_marks_pruning(profile_function(p, call.callee)))
			innermost_kept[s] = PROFILE_NONE;
		keys[s] = PROFILE_NONE;
		if (is_kept[call.callee] && call.caller != PROFILE_NONE && stack->cost.n_total) {
			keys[s] = intern_add(&calls, &call);
			is_direct[keys[s]] |= stack_function(p, stack->parent) == call.caller;
		}
	}

	g_autofree struct cost *costs = profile_tally(p, keys, calls.n_items);
	GArray *edges = g_array_new(FALSE, FALSE, sizeof(struct call_edge));
	for (uint32_t i = 0; i < calls.n_items; i++) {
		const struct call_key *call = (const struct call_key *)calls.items + i;
		struct call_edge edge = {call->caller, call->callee, costs[i].total_ns,
					 !is_direct[i]};
		g_array_append_val(edges, edge);
	}
	add_pruned_calls(p, is_kept, &calls, edges);
	intern_clear(&calls);
	g_array_sort(edges, compare_edges);
	return edges;
}

static int compare_by_score(const void *left, const void *right, void *scores)
{
	uint64_t a = ((const uint64_t *)scores)[*(const uint32_t *)left];
	uint64_t b = ((const uint64_t *)scores)[*(const uint32_t *)right];
	return (a < b) - (a > b);
}

/* Reduces `functions` to the MAX_FUNCTIONS that are most informative. Ranked by total time alone, a
 * framework's long chain of callers would crowd out the functions that do the work. So a function
 * is scored mainly by the time that it does not pass on to its heaviest callee, and those that only
 * pass time on are dropped first. Outermost functions are scored by all of their time. */
static void keep_most_telling(const struct profile *p, GArray *functions, bool is_kept[])
{
	g_autofree uint64_t *passed_on = g_new0(uint64_t, p->functions->len);
	g_autoptr(GArray) edges = find_edges(p, is_kept);
	for (guint i = 0; i < edges->len; i++) {
		const struct call_edge *e = &g_array_index(edges, struct call_edge, i);
		if (e->caller != e->callee)
			passed_on[e->caller] = MAX(passed_on[e->caller], e->time_ns);
	}
	for (uint32_t s = 1; s < p->stacks->len; s++)
		if (!profile_stack(p, s)->parent)
			passed_on[stack_function(p, s)] = 0;

	g_autofree uint64_t *scores = g_new(uint64_t, p->functions->len);
	for (guint f = 0; f < p->functions->len; f++) {
		const struct cost *cost = &profile_function(p, f)->cost;
		scores[f] =
			MAX(cost->total_ns - passed_on[f], cost->self_ns) + cost->total_ns / 200;
	}
	g_array_sort_with_data(functions, compare_by_score, scores);
	for (guint i = MAX_FUNCTIONS; i < functions->len; i++)
		is_kept[g_array_index(functions, uint32_t, i)] = false;
	g_array_set_size(functions, MAX_FUNCTIONS);
}

/* Drops the light edges. A function keeps the edge from its heaviest caller, however light, so that
 * it stays connected to the graph. */
static void prune_edges(const struct profile *p, GArray *edges, uint64_t min_time_ns)
{
	g_autofree bool *has_caller = g_new0(bool, p->functions->len);
	struct call_edge *e = (struct call_edge *)edges->data;
	guint n_kept = 0;
	for (guint i = 0; i < edges->len; i++) {
		bool is_first = e[i].caller != e[i].callee && !has_caller[e[i].callee];
		has_caller[e[i].callee] |= is_first;
		if (is_first || (e[i].time_ns >= min_time_ns && n_kept < MAX_EDGES))
			e[n_kept++] = e[i];
	}
	g_array_set_size(edges, n_kept);
}

struct call_graph *call_graph_new(const struct profile *p, uint64_t min_time_ns)
{
	struct call_graph *g = g_new0(struct call_graph, 1);
	g->functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autofree bool *is_kept = g_new0(bool, p->functions->len);
	g_autofree uint64_t *totals = g_new(uint64_t, p->functions->len);
	for (uint32_t f = 0; f < p->functions->len; f++) {
		totals[f] = profile_function(p, f)->cost.total_ns;
		g->n_functions_sampled += totals[f] > 0;
		is_kept[f] = totals[f] >= MAX(min_time_ns, 1);
		if (is_kept[f])
			g_array_append_val(g->functions, f);
	}
	if (g->functions->len > MAX_FUNCTIONS)
		keep_most_telling(p, g->functions, is_kept);
	g_array_sort_with_data(g->functions, compare_by_score, totals);

	g->edges = find_edges(p, is_kept);
	prune_edges(p, g->edges, min_time_ns / 5);
	return g;
}

void call_graph_free(struct call_graph *g)
{
	if (!g)
		return;
	g_array_unref(g->functions);
	g_array_unref(g->edges);
	g_free(g);
}

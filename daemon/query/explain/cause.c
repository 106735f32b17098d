/* The search is greedy. Each round adds up the remaining samples by node and by function, and then:
 *
 *   1. chooses the most surprising change among those at least half as large as the largest;
 *   2. finds the node of the call tree in which that function changed most;
 *   3. for a change in total time, chooses among callers and callees that changed alike;
 *   4. removes the chosen function's samples from both sides.
 *
 * Without the last step, the next round would report the same change again under the name of a
 * caller or a callee. A "gain" is a change in the direction that is being explained, in percent of
 * a core, so the same code serves for growth and for a fall. */
#include "query/explain/cause.h"

/* A caller or callee with at least this fraction of a cause's surprise shows the same change. */
#define TIE 0.97
/* A second or third cause is reported only if it has at least this fraction of the first's gain. */
#define MIN_FURTHER_SHARE 0.25
#define MIN_LEAF_SHARE 0.1
#define N_CALLERS_SHOWN 4
#define N_CALLEES_SHOWN 3

/* The costs in one set of slots, without the samples of the causes that were already found. */
struct side {
	struct cost *nodes, *functions;
};

struct finder {
	const struct cause_search *search;
	const struct call_node *nodes;
	uint32_t n_nodes, n_functions;
	/* For each node, true if its function is not also one of its ancestors. Only these nodes
	 * add to a function's total, so that recursion is counted once. */
	bool *is_outermost;
	struct side before, after;
};

static uint32_t function_of(const struct cause_search *s, uint32_t node)
{
	return profile_frame(s->profile, s->tree->nodes[node].frame)->function;
}

static bool *find_outermost(const struct cause_search *s)
{
	bool *is_outermost = g_new0(bool, s->tree->n_nodes);
	g_autofree uint32_t *ends = g_new0(uint32_t, s->profile->functions->len);
	for (uint32_t n = 1; n < s->tree->n_nodes; n++) {
		is_outermost[n] = n >= ends[function_of(s, n)];
		if (is_outermost[n])
			ends[function_of(s, n)] = s->tree->nodes[n].end;
	}
	return is_outermost;
}

static struct side side_new(const struct finder *f, const uint64_t self_ns[])
{
	struct side side = {g_new0(struct cost, f->n_nodes), g_new0(struct cost, f->n_functions)};
	for (uint32_t n = 0; n < f->n_nodes; n++)
		side.nodes[n].self_ns = self_ns[n];
	return side;
}

static void side_add_up(const struct finder *f, const struct side *side)
{
	memset(side->functions, 0, f->n_functions * sizeof(struct cost));
	for (uint32_t n = 0; n < f->n_nodes; n++)
		side->nodes[n].total_ns = side->nodes[n].self_ns;
	for (uint32_t n = f->n_nodes - 1; n > 0; n--) {
		struct cost *function = &side->functions[function_of(f->search, n)];
		side->nodes[f->nodes[n].parent].total_ns += side->nodes[n].total_ns;
		function->self_ns += side->nodes[n].self_ns;
		function->total_ns += f->is_outermost[n] ? side->nodes[n].total_ns : 0;
	}
}

static double gain(const struct finder *f, struct change change)
{
	return f->search->of_growth ? change.after - change.before : change.before - change.after;
}

static struct change function_change(const struct finder *f, uint32_t function, bool of_self)
{
	/* A pruned tree holds only part of this function's total time, and that part must not be
	 * reported as the whole. */
	if (!of_self && profile_function(f->search->profile, function)->is_pruned)
		return (struct change){.is_noise = true};
	return (of_self ? comparison_self : comparison_total)(&f->search->comparison,
							      &f->before.functions[function],
							      &f->after.functions[function]);
}

static double node_gain(const struct finder *f, uint32_t node, bool of_self)
{
	const struct comparison *c = &f->search->comparison;
	const struct cost *before = &f->before.nodes[node], *after = &f->after.nodes[node];
	struct change change = {
		.before =
			exposure_percent(&c->before, of_self ? before->self_ns : before->total_ns),
		.after = exposure_percent(&c->after, of_self ? after->self_ns : after->total_ns)};
	return gain(f, change);
}

/* Chooses the most surprising of the large changes. Each function is a candidate twice: with its
 * total time (even i) and with its self time (odd i). Returns false if nothing changed in the
 * direction that is being explained. */
static bool choose_function(const struct finder *f, struct cause *cause)
{
	double largest = 0, best = -1;
	for (uint32_t i = 0; i < 2 * f->n_functions; i++)
		largest = MAX(largest, gain(f, function_change(f, i / 2, i % 2)));
	for (uint32_t i = 0; i < 2 * f->n_functions && largest > 0; i++) {
		struct change change = function_change(f, i / 2, i % 2);
		double score = change.surprise * (i % 2 ? TIE : 1);
		if (gain(f, change) >= largest / 2 && score > best) {
			*cause = (struct cause){
				.function = i / 2, .is_self = i % 2, .change = change};
			best = score;
		}
	}
	return best >= 0;
}

static uint32_t choose_node(const struct finder *f, const struct cause *cause)
{
	uint32_t best = 0;
	for (uint32_t n = 1; n < f->n_nodes; n++)
		if (function_of(f->search, n) == cause->function &&
		    (!best || node_gain(f, n, cause->is_self) > node_gain(f, best, cause->is_self)))
			best = n;
	return best;
}

/* Returns 0 if the node has no children. */
static uint32_t child_with_most_gain(const struct finder *f, uint32_t node)
{
	uint32_t best = 0;
	for (uint32_t c = node + 1; c < f->nodes[node].end; c = f->nodes[c].end)
		if (!best || node_gain(f, c, false) > node_gain(f, best, false))
			best = c;
	return best;
}

static bool ties(const struct finder *f, uint32_t node, const struct cause *cause)
{
	if (!node)
		return false;
	struct change change = function_change(f, function_of(f->search, node), false);
	return gain(f, change) > 0 && change.surprise >= TIE * cause->change.surprise;
}

/* When a chain of calls changed alike, blames the outermost, since that is where the program took a
 * different branch. A chain that starts at the root has no such branch, so there the innermost call
 * is blamed. */
static void break_tie(const struct finder *f, struct cause *cause)
{
	uint32_t node = cause->node;
	while (ties(f, f->nodes[node].parent, cause))
		node = f->nodes[node].parent;
	if (!f->nodes[node].parent)
		for (node = cause->node; ties(f, child_with_most_gain(f, node), cause);)
			node = child_with_most_gain(f, node);
	cause->node = node;
	cause->function = function_of(f->search, node);
	cause->change = function_change(f, cause->function, false);
}

/* Sets the cause's `node_share` and `end_node`. */
static void follow_down(const struct finder *f, struct cause *cause)
{
	double whole = node_gain(f, cause->node, cause->is_self);
	cause->node_share = MIN(whole / gain(f, cause->change), 1);
	cause->end_node = cause->node;
	for (uint32_t child; !cause->is_self &&
			     (child = child_with_most_gain(f, cause->end_node)) &&
			     node_gain(f, child, false) > whole * 2 / 3;)
		cause->end_node = child;
}

static void choose_leaves(const struct finder *f, double gains[], struct cause *cause)
{
	while (cause->n_leaves < MAX_CAUSE_LEAVES) {
		uint32_t best = 0;
		for (uint32_t i = 1; i < f->n_functions; i++)
			best = gains[i] > gains[best] ? i : best;
		if (gains[best] < MIN_LEAF_SHARE * gain(f, cause->change))
			break;
		cause->leaves[cause->n_leaves].function = best;
		cause->leaves[cause->n_leaves++].percent = gains[best];
		gains[best] = 0;
	}
}

/* Removes the cause's samples from both sides, and records the leaf functions of those samples. */
static void account_for(const struct finder *f, struct cause *cause)
{
	g_autofree double *gains = g_new0(double, f->n_functions);
	for (uint32_t n = 1, end = 0; n < f->n_nodes; n++) {
		if (function_of(f->search, n) == cause->function)
			end = MAX(end, cause->is_self ? n + 1 : f->nodes[n].end);
		if (n >= end)
			continue;
		gains[function_of(f->search, n)] += node_gain(f, n, true);
		f->before.nodes[n].self_ns = f->after.nodes[n].self_ns = 0;
	}
	choose_leaves(f, gains, cause);
}

unsigned causes_find(const struct cause_search *search, struct cause causes[MAX_CAUSES])
{
	g_autofree bool *is_outermost = find_outermost(search);
	struct finder f = {.search = search,
			   .nodes = search->tree->nodes,
			   .n_nodes = search->tree->n_nodes,
			   .n_functions = search->profile->functions->len,
			   .is_outermost = is_outermost};
	if (!f.n_functions)
		return 0;
	f.before = side_new(&f, search->before_ns);
	f.after = side_new(&f, search->after_ns);

	unsigned n = 0;
	for (; n < MAX_CAUSES; n++) {
		struct cause *cause = &causes[n];
		side_add_up(&f, &f.before);
		side_add_up(&f, &f.after);
		if (!choose_function(&f, cause))
			break;
		if (n && (cause->change.is_noise ||
			  gain(&f, cause->change) < MIN_FURTHER_SHARE * gain(&f, causes[0].change)))
			break;
		cause->node = choose_node(&f, cause);
		if (!cause->is_self)
			break_tie(&f, cause);
		follow_down(&f, cause);
		account_for(&f, cause);
	}
	g_free(f.before.nodes);
	g_free(f.before.functions);
	g_free(f.after.nodes);
	g_free(f.after.functions);
	return n;
}

void cause_path(const struct cause_search *search, const struct cause *cause, bool whole,
		GString *path)
{
	const struct call_node *nodes = search->tree->nodes;
	g_autoptr(GPtrArray) labels = g_ptr_array_new(); /* Innermost first. */
	guint at_cause = 0;
	for (uint32_t n = cause->end_node; n; n = nodes[n].parent) {
		const char *label = profile_frame_function(search->profile, nodes[n].frame)->label;
		if (whole || !labels->len || labels->pdata[labels->len - 1] != label)
			g_ptr_array_add(labels, (char *)label);
		if (n == cause->node)
			at_cause = labels->len - 1;
	}

	bool was_shown = true;
	for (guint i = labels->len; i-- > 0;) {
		bool is_shown =
			whole || i == 0 ||
			(i <= at_cause + N_CALLERS_SHOWN && i + N_CALLEES_SHOWN >= at_cause);
		if (i + 1 < labels->len && (is_shown || was_shown))
			g_string_append(path, whole ? ";" : " > ");
		size_t start = path->len;
		if (is_shown || was_shown)
			g_string_append(path, is_shown ? labels->pdata[i] : "...");
		if (whole)
			g_strdelimit(path->str + start, ";", ':');
		was_shown = is_shown;
	}
}

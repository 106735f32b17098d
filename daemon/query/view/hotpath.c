/* The `hotpath` view shows the part of the call tree that is above a limit. Rows are indented only
 * where the tree branches, since stacks are often deeper than a terminal is wide. */
#include "query/costs/call_tree.h"
#include "query/costs/line_costs.h"
#include "query/model/line_origins.h"
#include "query/report/cells.h"
#include "query/report/summary.h"

#define USUAL_LIMIT_PERCENT 5.0
#define RED_SELF_PERCENT 10.0
#define MAX_OWN_LINES 3

static const struct column columns[] = {
	{"depth", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"total_percent", "Total", COLUMN_PERCENT, FOR_ALL},
	{"self_percent", "Self", COLUMN_PERCENT, FOR_ALL},
	{"total_s", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	{"self_s", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	SAMPLE_COLUMNS,
	{"function", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	PLACE_COLUMNS,
	{"call_file", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"call_line", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"tree", "Function", COLUMN_TEXT, FOR_PEOPLE},
	{"call", "Called at", COLUMN_TEXT, FOR_PEOPLE},
	{"source", "Source", COLUMN_SOURCE, FOR_PEOPLE},
	DETAIL_COLUMN,
};

/* The time of one tree node at one source line. With `is_call`, the line is in the caller, and the
 * time is the node's total when called from there. Otherwise it is the node's self time at a line
 * of its own.
 *
 * The tree itself is merged by function, because a tree merged by line would hide a function whose
 * time is spread over many lines. Sites restore the line information. */
struct site {
	uint32_t node, frame;
	bool is_call;
	uint64_t time_ns;
};

struct report {
	const struct query *q;
	const struct profile *p;
	const struct call_tree *tree;
	double limit;
	GArray *sites; /* Sorted by node, then with calls first, then with the heaviest first. */
	guint next_site;
};

static bool is_shown(const struct report *r, uint32_t node)
{
	const struct cost *cost = &r->tree->nodes[node].cost;
	return cost->n_total && profile_percent(r->p, cost->total_ns) >= r->limit;
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;
	if (a->node != b->node)
		return a->node < b->node ? -1 : 1;
	return b->is_call - a->is_call ?: (a->time_ns < b->time_ns) - (a->time_ns > b->time_ns);
}

static void add_site(struct report *r, struct intern *known, struct site site)
{
	if (!site.time_ns || !profile_frame(r->p, site.frame)->line)
		return;
	uint32_t index = intern_add(known, (uint32_t[]){site.node, site.frame, site.is_call, 0});
	if (index == r->sites->len)
		g_array_append_val(r->sites, site);
	else
		g_array_index(r->sites, struct site, index).time_ns += site.time_ns;
}

static void find_sites(struct report *r)
{
	g_autofree uint32_t *lines = line_costs_keys(r->p);
	struct intern known = INTERN_INIT(uint32_t[4]);
	for (guint i = 1; i < r->p->stacks->len; i++) {
		const struct stack *s = profile_stack(r->p, i);
		uint32_t node = r->tree->node_of_stack[i];
		if (!is_shown(r, node))
			continue;
		add_site(r, &known, (struct site){node, lines[s->frame], false, s->cost.self_ns});
		if (s->parent)
			add_site(r, &known,
				 (struct site){node, lines[profile_stack(r->p, s->parent)->frame],
					       true, s->cost.total_ns});
	}
	intern_clear(&known);
	g_array_sort(r->sites, compare_sites);
}

/* Returns the node's next site of that kind, or NULL. The list is read only forward, so the caller
 * must ask for nodes in order, and for a node's calls before its own lines. */
static const struct site *take_site(struct report *r, uint32_t node, bool is_call)
{
	for (; r->next_site < r->sites->len; r->next_site++) {
		const struct site *s = &g_array_index(r->sites, struct site, r->next_site);
		if (s->node > node || (s->node == node && is_call && !s->is_call))
			break;
		if (s->node == node && s->is_call == is_call) {
			r->next_site++;
			return s;
		}
	}
	return NULL;
}

/* Puts the site's location in the cell `key` and its source line in the cell "source". Returns the
 * site's frame. */
static const struct frame *show_site(const struct report *r, const struct site *s, json_t *cells,
				     const char *key, const char *prefix)
{
	const struct frame *f = profile_frame(r->p, s->frame);
	g_autofree char *place =
		profile_place(r->p, profile_function(r->p, f->function), f->file, f->line);
	cells_printf(cells, key, "%s%s", prefix, place);
	json_object_set_new(cells, "source", line_origins_cell(r->p, f->file, f->line));
	return f;
}

static void list_own_lines(struct report *r, uint32_t node, const char *indent)
{
	g_autofree char *prefix = g_strconcat(indent, "  at ", NULL);
	const struct site *s;
	for (int i = 0; i < MAX_OWN_LINES && (s = take_site(r, node, false)); i++) {
		double percent = profile_percent(r->p, s->time_ns);
		if (percent < r->limit)
			break;
		json_t *cells = json_pack("{sf}", "self_percent", percent);
		show_site(r, s, cells, "tree", prefix);
		reply_row(r->q->reply, STYLE_DIM, cells);
	}
}

static bool has_next_sibling(const struct report *r, uint32_t node)
{
	const struct call_node *n = &r->tree->nodes[node];
	return n->end < r->tree->nodes[n->parent].end && is_shown(r, n->end);
}

static bool only_calls_itself(const struct report *r, uint32_t node)
{
	const struct call_node *n = &r->tree->nodes[node];
	return node + 1 < n->end && is_shown(r, node + 1) && !has_next_sibling(r, node + 1) &&
	       profile_frame_function(r->p, n->frame) == profile_frame_function(r->p, n[1].frame);
}

/* Writes the row of a node. In text output, a chain of directly recursive calls is folded into one
 * row. Returns the last node that the row covers. */
static uint32_t add_row(struct report *r, uint32_t node, const char *branch)
{
	const struct call_node *n = &r->tree->nodes[node];
	const struct function *f = profile_frame_function(r->p, n->frame);
	struct cost cost = n->cost;
	uint32_t last = node;
	while (request_is_text(r->q->request) && only_calls_itself(r, last))
		cost.self_ns += r->tree->nodes[++last].cost.self_ns;

	json_t *cells = cells_of_cost(r->p, &cost);
	cells_name_function(cells, r->p, f);
	json_object_set_new(cells, "depth", json_integer(n->depth - 1));
	if (last == node)
		cells_printf(cells, "tree", "%s%s", branch, f->label);
	else
		cells_printf(cells, "tree", "%s%s (%u deep)", branch, f->label, last - node + 1);
	const struct site *call = take_site(r, node, true);
	if (call) {
		const struct frame *at = show_site(r, call, cells, "call", "");
		cells_printf(cells, "call_file", "%s", at->file);
		json_object_set_new(cells, "call_line", json_integer(at->line));
	}
	bool is_red = profile_percent(r->p, cost.self_ns) > RED_SELF_PERCENT;
	reply_row(r->q->reply, is_red ? STYLE_RED : STYLE_PLAIN, cells);
	return last;
}

static void list_tree(struct report *r)
{
	const struct call_node *nodes = r->tree->nodes;
	g_autoptr(GString) indent = g_string_new(NULL);
	g_autofree uint32_t *indent_lengths = g_new0(uint32_t, r->tree->n_nodes);
	for (uint32_t node = 1; node < r->tree->n_nodes;) {
		if (!is_shown(r, node)) {
			node = nodes[node].end;
			continue;
		}
		bool has_next = has_next_sibling(r, node);
		bool is_fork = has_next || node != nodes[node].parent + 1;
		g_string_truncate(indent, indent_lengths[nodes[node].parent]);
		g_autofree char *branch = g_strconcat(indent->str, is_fork ? "+- " : "", NULL);
		g_string_append(indent, has_next ? "|  " : is_fork ? "   " : "");

		node = add_row(r, node, branch);
		if (request_is_text(r->q->request))
			list_own_lines(r, node, indent->str);
		indent_lengths[node++] = indent->len;
	}
}

int view_hotpath(const struct query *q, const struct profile *p)
{
	struct report report = {.q = q, .p = p, .limit = USUAL_LIMIT_PERCENT};
	if (request_option(q->request, "limit") && cells_limit(q, 0, &report.limit) < 0)
		return -ECANCELED;

	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, HEAVIEST_FIRST);
	g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct site));
	report.tree = tree;
	report.sites = sites;
	find_sites(&report);
	reply_table(q->reply, columns, G_N_ELEMENTS(columns));
	list_tree(&report);
	if (tree->n_nodes > 1 && !is_shown(&report, 1))
		reply_remark(q->reply, "No call has %g%% of the time; lower --limit.",
			     report.limit);
	summary_approximate_lines(p, false, q->reply);
	return 0;
}

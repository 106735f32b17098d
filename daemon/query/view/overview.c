/* `dump` as text: the top functions by self and by total time, and the hot path. */
#include "query/call_tree.h"
#include "query/views.h"

#define N_TOP_FUNCTIONS 15
/* The hot path ends where no callee has this share of all time. */
#define HOT_PATH_MIN_PERCENT 1.0

static const struct column columns[] = {
	{"self_percent", "Self", COLUMN_PERCENT, FOR_ALL},
	{"total_percent", "Total", COLUMN_PERCENT, FOR_ALL},
	{"function", "Function", COLUMN_TEXT, FOR_ALL},
	{"place", "Where", COLUMN_TEXT, FOR_ALL},
};

/* Enough to tell two functions of one name apart: "server.c:120", or else the object. */
static char *describe_place(const struct profile *p, const struct function *f)
{
	if (*f->file) {
		g_autofree char *name = g_path_get_basename(f->file);
		return f->first_line ? g_strdup_printf("%s:%u", name, f->first_line)
				     : g_steal_pointer(&name);
	}
	if (f->object != PROFILE_NONE)
		return g_strdup(profile_object(p, f->object)->name);
	return g_strdup(f->kind == FUNCTION_KERNEL ? "kernel" : "");
}

static void add_row(const struct query *q, const struct profile *p, const struct function *f,
		    const char *label, const struct cost *cost)
{
	g_autofree char *place = describe_place(p, f);
	reply_row(q->reply, STYLE_PLAIN,
		  json_pack("{sf sf ss ss}", "self_percent", profile_percent(p, cost->self_ns),
			    "total_percent", profile_percent(p, cost->total_ns), "function", label,
			    "place", place));
}

static void start_table(const struct query *q, const char *title)
{
	reply_line(q->reply, STYLE_HEADING, "%s", title);
	reply_table(q->reply, columns, G_N_ELEMENTS(columns));
}

static uint64_t ranked_ns(const struct function *f, bool by_self)
{
	return by_self ? f->cost.self_ns : f->cost.total_ns;
}

static int compare_functions(const void *left, const void *right, void *by_self)
{
	const struct function *a = *(struct function *const *)left;
	const struct function *b = *(struct function *const *)right;
	uint64_t a_ns = ranked_ns(a, *(bool *)by_self), b_ns = ranked_ns(b, *(bool *)by_self);
	return a_ns != b_ns ? (a_ns < b_ns) - (a_ns > b_ns) : strcmp(a->label, b->label);
}

static void list_top(const struct query *q, const struct profile *p, bool by_self)
{
	g_autoptr(GPtrArray) ranked = g_ptr_array_new();
	for (guint i = 0; i < p->functions->len; i++)
		if (ranked_ns(profile_function(p, i), by_self))
			g_ptr_array_add(ranked, profile_function(p, i));
	g_ptr_array_sort_with_data(ranked, compare_functions, &by_self);

	start_table(q, by_self ? "Top functions by self time" : "Top functions by total time");
	for (guint i = 0; i < MIN(ranked->len, N_TOP_FUNCTIONS); i++) {
		const struct function *f = ranked->pdata[i];
		add_row(q, p, f, f->label, &f->cost);
	}
}

/* The node's heaviest child if that is on the hot path, or else 0. */
static uint32_t hot_child(const struct profile *p, const struct call_tree *tree, uint32_t node)
{
	uint32_t child = node + 1;
	if (child == tree->nodes[node].end)
		return 0;
	double percent = profile_percent(p, tree->nodes[child].cost.total_ns);
	return node == 0 || percent >= HOT_PATH_MIN_PERCENT ? child : 0;
}

static void list_hot_path(const struct query *q, const struct profile *p)
{
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, HEAVIEST_FIRST);
	start_table(q, "Hot path, from the outermost call");
	for (uint32_t node = hot_child(p, tree, 0); node;) {
		const struct function *f = profile_frame_function(p, tree->nodes[node].frame);
		struct cost cost = {.total_ns = tree->nodes[node].cost.total_ns};
		/* A function that calls itself gets one row. */
		unsigned n_calls = 0;
		do {
			cost.self_ns += tree->nodes[node].cost.self_ns;
			n_calls++;
			node = hot_child(p, tree, node);
		} while (node && profile_frame_function(p, tree->nodes[node].frame) == f);
		g_autofree char *label =
			n_calls > 1 ? g_strdup_printf("%s (%u deep)", f->label, n_calls)
				    : g_strdup(f->label);
		add_row(q, p, f, label, &cost);
	}
}

int view_overview(const struct query *q, const struct profile *p)
{
	list_top(q, p, true);
	reply_blank_line(q->reply);
	list_top(q, p, false);
	reply_blank_line(q->reply);
	list_hot_path(q, p);
	return 0;
}

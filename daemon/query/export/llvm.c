/* Exports LLVM's sample profile in its text form, for clang -fprofile-sample-use and llvm-profdata.
 *
 *   function:TOTAL:ENTRIES
 *    OFFSET: COUNT callee:COUNT      a line, and what it calls
 *    OFFSET: inlined:TOTAL           an inlined call, whose lines follow one space deeper
 *
 * The compiler reads a count as how often a line ran, so a sample counts only for the line where it
 * landed and not for its callers' lines. For the same reason a line without samples is never
 * written: 0 would mean "never runs", whereas a missing entry lets the compiler infer a count. */
#include <inttypes.h>

#include "query/report/view.h"

#define NO_OFFSET UINT32_MAX
#define OFFSET_MASK 0xffff

enum node_kind {
	NODE_LINE,
	NODE_TARGET,   /* Beneath a line: a function that it calls. */
	NODE_FUNCTION, /* A real function if beneath the root, otherwise an inlined call. */
};

/* A node of the tree that mirrors the nesting of the output. Node 0 is the root. */
struct node {
	const char *name; /* Equal names are one pointer. */
	uint32_t parent, offset;
	uint64_t kind;
};

struct tree {
	const struct profile *profile;
	GStringChunk *names;
	const char **function_names;
	struct intern nodes;
	GArray *times; /* The time of each node in nanoseconds, as uint64_t. */
};

static const struct node *node_at(const struct tree *t, uint32_t index)
{
	return (const struct node *)t->nodes.items + index;
}

static uint64_t *time_of(const struct tree *t, uint32_t node)
{
	return &g_array_index(t->times, uint64_t, node);
}

static uint32_t add_node(struct tree *t, struct node node)
{
	uint32_t index = intern_add(&t->nodes, &node);
	g_array_set_size(t->times, t->nodes.n_items);
	return index;
}

/* Returns the name to write for the frame's function. The format has no escapes: spaces and colons
 * separate its fields, and a name's first character can make it read as a count, a comment or a
 * calling context. Such names are changed with underscores. A compiler's symbols never need
 * that. */
static const char *symbol_of(struct tree *t, const struct frame *frame)
{
	const char **name = &t->function_names[frame->function];
	if (!*name) {
		const struct function *f = profile_function(t->profile, frame->function);
		const char *raw = f->kind == FUNCTION_KERNEL ? f->label : f->mangled;
		bool starts_well = *raw && !strchr("0123456789#![", *raw);
		g_autofree char *symbol = g_strconcat(starts_well ? "" : "_", raw, NULL);
		*name = g_string_chunk_insert_const(t->names, g_strdelimit(symbol, " :", '_'));
	}
	return *name;
}

/* Returns the frame's line relative to the function's first line, wrapped to 16 bits as the
 * compiler does it. Returns 0 if the first line is unknown, and otherwise NO_OFFSET if the frame
 * has no line. */
static uint32_t offset_of(const struct tree *t, const struct frame *frame)
{
	uint32_t first_line = profile_function(t->profile, frame->function)->first_line;
	if (!first_line)
		return 0;
	return frame->line ? (frame->line - first_line) & OFFSET_MASK : NO_OFFSET;
}

/* Where a stack's innermost frame is in the tree. */
struct place {
	uint32_t function, line; /* Node indexes. `line` is 0 for code that has no line. */
	/* The NODE_TARGET for the call of the enclosing real (not inlined) function, or 0. */
	uint32_t target;
};

static struct place add_place(struct tree *t, const struct stack *stack, const struct place *caller)
{
	const struct profile *p = t->profile;
	const struct frame *frame = profile_frame(p, stack->frame);
	struct node function = {.name = symbol_of(t, frame), .kind = NODE_FUNCTION};
	struct place place = {0};
	if (frame->inlined) {
		function.parent = caller->function;
		function.offset = node_at(t, caller->line)->offset;
		place.target = caller->target;
	} else if (caller->line && frame->object != PROFILE_NONE) {
		place.target =
			add_node(t, (struct node){function.name, caller->line, 0, NODE_TARGET});
	}
	place.function = add_node(t, function);
	uint32_t offset = offset_of(t, frame);
	if (offset != NO_OFFSET)
		place.line = add_node(t, (struct node){"", place.function, offset, NODE_LINE});
	return place;
}

static void add_stacks(struct tree *t)
{
	const struct profile *p = t->profile;
	g_autofree struct place *places = g_new0(struct place, p->stacks->len);
	add_node(t, (struct node){.name = "", .kind = NODE_FUNCTION, .parent = PROFILE_NONE});
	for (guint i = 1; i < p->stacks->len; i++) {
		const struct stack *stack = profile_stack(p, i);
		places[i] = add_place(t, stack, &places[stack->parent]);
		*time_of(t, places[i].line) += stack->cost.self_ns;
		*time_of(t, places[i].target) += stack->cost.self_ns;
		for (uint32_t n = places[i].function; n; n = node_at(t, n)->parent)
			*time_of(t, n) += stack->cost.self_ns;
	}
}

static int compare_nodes(const void *left, const void *right, void *tree)
{
	const struct node *a = node_at(tree, *(const uint32_t *)left);
	const struct node *b = node_at(tree, *(const uint32_t *)right);
	if (a->parent != b->parent)
		return a->parent < b->parent ? -1 : 1;
	if (a->offset != b->offset)
		return a->offset < b->offset ? -1 : 1;
	return strcmp(a->name, b->name);
}

struct writer {
	const struct tree *tree;
	struct reply *reply;
	/* These link only the nodes that have samples. 0 ends a chain. */
	uint32_t *first_child, *next_sibling;
};

static void link_children(struct writer *w)
{
	uint32_t n = w->tree->nodes.n_items;
	g_autofree uint32_t *sorted = g_new(uint32_t, n);
	for (uint32_t i = 0; i < n; i++)
		sorted[i] = i;
	qsort_r(sorted + 1, n - 1, sizeof(*sorted), compare_nodes, (void *)w->tree);
	for (uint32_t i = n; i-- > 1;) {
		uint32_t node = sorted[i], parent = node_at(w->tree, node)->parent;
		if (!*time_of(w->tree, node))
			continue;
		w->next_sibling[node] = w->first_child[parent];
		w->first_child[parent] = node;
	}
}

static uint64_t count_of(const struct writer *w, uint32_t node)
{
	return profile_count(w->tree->profile, *time_of(w->tree, node));
}

/* Estimates how often a function was entered, by the count of its earliest line that has samples.
 * Sampling cannot measure this, but the compiler scales all of the function's counts to it, and
 * would treat 0 as cold. */
static uint64_t estimate_entries(const struct writer *w, uint32_t function)
{
	uint32_t node = function;
	while (node_at(w->tree, node)->kind == NODE_FUNCTION && w->first_child[node])
		node = w->first_child[node];
	return count_of(w, node);
}

/* Recurses once for each level of inlining, of which a symbol file has few. */
static void send_body(const struct writer *w, uint32_t function, int depth)
{
	for (uint32_t child = w->first_child[function]; child; child = w->next_sibling[child]) {
		const struct node *node = node_at(w->tree, child);
		reply_printf(w->reply, "%*s%u: ", depth, "", node->offset);
		if (node->kind == NODE_FUNCTION) {
			reply_printf(w->reply, "%s:%" PRIu64 "\n", node->name, count_of(w, child));
			send_body(w, child, depth + 1);
			continue;
		}
		reply_printf(w->reply, "%" PRIu64, count_of(w, child));
		for (uint32_t call = w->first_child[child]; call; call = w->next_sibling[call])
			reply_printf(w->reply, " %s:%" PRIu64, node_at(w->tree, call)->name,
				     count_of(w, call));
		reply_bytes(w->reply, "\n", 1);
	}
}

/* Warns if most native time is in functions without a first line. -gline-tables-only is the usual
 * advice for this format, but it leaves out the functions' first lines. */
static void warn_of_missing_lines(const struct profile *p, struct reply *reply)
{
	uint64_t native_ns = 0, without_ns = 0;
	for (guint i = 0; i < p->functions->len; i++) {
		const struct function *f = profile_function(p, i);
		native_ns += f->kind == FUNCTION_NATIVE ? f->cost.self_ns : 0;
		without_ns += f->kind == FUNCTION_NATIVE && !f->first_line ? f->cost.self_ns : 0;
	}
	if (without_ns > native_ns / 2)
		reply_warning(reply,
			      "Most samples are in functions whose first line is unknown, so the "
			      "compiler cannot place them. Record a build made with -g.");
}

int export_llvm(const struct query *q, const struct profile *p)
{
	g_autoptr(GStringChunk) names = g_string_chunk_new(1 << 16);
	g_autofree const char **function_names = g_new0(const char *, p->functions->len);
	g_autoptr(GArray) times = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	struct tree t = {p, names, function_names, INTERN_INIT(struct node), times};
	add_stacks(&t);
	warn_of_missing_lines(p, q->reply);

	g_autofree uint32_t *first_child = g_new0(uint32_t, t.nodes.n_items);
	g_autofree uint32_t *next_sibling = g_new0(uint32_t, t.nodes.n_items);
	struct writer w = {&t, q->reply, first_child, next_sibling};
	link_children(&w);
	uint64_t sum_ns = 0;
	for (uint32_t f = first_child[0]; f; f = next_sibling[f]) {
		reply_printf(q->reply, "%s:%" PRIu64 ":%" PRIu64 "\n", node_at(&t, f)->name,
			     profile_count_part(p, *time_of(&t, f), &sum_ns),
			     estimate_entries(&w, f));
		send_body(&w, f, 1);
	}
	/* LLVM recognises the format by its first function, and refuses an empty file. */
	if (!first_child[0])
		reply_printf(q->reply, "_[no_samples]:0:0\n");
	intern_clear(&t.nodes);
	return 0;
}

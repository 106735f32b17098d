#include "query/costs/call_tree.h"

struct frame_key {
	const char *text; /* Equal strings of a profile have one address. */
	uint32_t function, line;
};

struct node_key {
	uint32_t parent, frame_key;
};

/* The tree before it is put in order. Parents precede their children, and `end` holds the number of
 * nodes in a node's subtree. */
struct draft {
	const struct profile *profile;
	enum call_tree_order order;
	struct call_node *nodes;
	uint32_t n_nodes;
};

static uint32_t *key_frames(const struct profile *p, enum call_tree_merge merge)
{
	struct intern distinct = INTERN_INIT(struct frame_key);
	uint32_t *keys = g_new(uint32_t, p->frames->len);
	for (guint i = 0; i < p->frames->len; i++) {
		const struct frame *f = profile_frame(p, i);
		struct frame_key key = {.function = f->function};
		if (merge == MERGE_BY_LINE)
			key = (struct frame_key){f->file, f->function, f->line};
		else if (merge == MERGE_BY_LABEL)
			key = (struct frame_key){.text = profile_function(p, f->function)->label};
		keys[i] = intern_add(&distinct, &key);
	}
	intern_clear(&distinct);
	return keys;
}

static void merge_stacks(struct draft *d, enum call_tree_merge merge, uint32_t node_of_stack[])
{
	const struct profile *p = d->profile;
	g_autofree uint32_t *frame_keys = key_frames(p, merge);
	struct intern distinct = INTERN_INIT(struct node_key);
	for (guint i = 0; i < p->stacks->len; i++) {
		const struct stack *s = profile_stack(p, i);
		struct node_key key = {0, PROFILE_NONE};
		if (i)
			key = (struct node_key){node_of_stack[s->parent], frame_keys[s->frame]};
		node_of_stack[i] = intern_add(&distinct, &key);

		struct call_node *node = &d->nodes[node_of_stack[i]];
		if (node_of_stack[i] == d->n_nodes) {
			*node = (struct call_node){
				.parent = key.parent, .end = 1, .frame = s->frame};
			d->n_nodes++;
		}
		cost_add(&node->cost, &s->cost);
	}
	intern_clear(&distinct);
	for (uint32_t i = d->n_nodes; i-- > 1;)
		d->nodes[d->nodes[i].parent].end += d->nodes[i].end;
}

/* Sorts by parent, and then in the order asked for. */
static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct draft *d = context;
	const struct call_node *a = &d->nodes[*(const uint32_t *)left];
	const struct call_node *b = &d->nodes[*(const uint32_t *)right];
	if (a->parent != b->parent)
		return a->parent < b->parent ? -1 : 1;
	if (d->order == HEAVIEST_FIRST && a->cost.total_ns != b->cost.total_ns)
		return a->cost.total_ns > b->cost.total_ns ? -1 : 1;
	int by_label = strcmp(profile_frame_function(d->profile, a->frame)->label,
			      profile_frame_function(d->profile, b->frame)->label);
	return by_label ?: (a > b) - (a < b);
}

struct call_tree *call_tree_new(const struct profile *p, enum call_tree_merge merge,
				enum call_tree_order order)
{
	struct call_tree *t = g_new(struct call_tree, 1);
	t->node_of_stack = g_new0(uint32_t, p->stacks->len);
	g_autofree struct call_node *drafts = g_new0(struct call_node, p->stacks->len);
	struct draft d = {.profile = p, .order = order, .nodes = drafts};
	merge_stacks(&d, merge, t->node_of_stack);

	g_autofree uint32_t *sorted = g_new(uint32_t, d.n_nodes);
	for (uint32_t i = 0; i < d.n_nodes; i++)
		sorted[i] = i;
	qsort_r(sorted + 1, d.n_nodes - 1, sizeof(*sorted), compare_nodes, &d);

	/* Lay the nodes out depth-first. The sort puts each parent before its children. A child
	 * goes at its parent's current `end`, which then advances by the size of the child's
	 * subtree. */
	g_autofree uint32_t *place = g_new0(uint32_t, d.n_nodes);
	t->n_nodes = d.n_nodes;
	t->nodes = g_new(struct call_node, d.n_nodes);
	t->nodes[0] = (struct call_node){.end = 1, .frame = PROFILE_NONE, .cost = drafts[0].cost};
	for (uint32_t i = 1; i < d.n_nodes; i++) {
		const struct call_node *draft = &drafts[sorted[i]];
		struct call_node *parent = &t->nodes[place[draft->parent]];
		uint32_t at = place[sorted[i]] = parent->end;
		parent->end += draft->end;
		t->nodes[at] = (struct call_node){place[draft->parent], at + 1, parent->depth + 1,
						  draft->frame, draft->cost};
	}
	for (guint i = 0; i < p->stacks->len; i++)
		t->node_of_stack[i] = place[t->node_of_stack[i]];
	return t;
}

void call_tree_free(struct call_tree *t)
{
	if (!t)
		return;
	g_free(t->nodes);
	g_free(t->node_of_stack);
	g_free(t);
}

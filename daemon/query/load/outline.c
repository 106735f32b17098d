#include "query/load/outline.h"

#include <glib.h>
#include <stdbool.h>

/* Once nodes have been evicted, a path may add only this many new nodes, or as many as the outline
 * already has of it if that is more. A common path is then complete after a few samples, and a rare
 * one costs little. */
#define MIN_GROWTH 16

/* Node 0 is the root, and a parent precedes its children. No child outweighs its parent. */
struct node {
	uint32_t parent, key;
	uint64_t weight;
};

struct outline {
	uint32_t n_wanted;
	bool is_short_of_room;
	GArray *nodes;
	/* A hash table of node indexes, with 0 for an empty bucket. It is at most half full. */
	uint32_t *buckets;
	size_t n_buckets;
};

static struct node *node_at(const struct outline *o, uint32_t index)
{
	return &g_array_index(o->nodes, struct node, index);
}

/* Returns the bucket that holds the child, or the empty bucket where it belongs. */
static uint32_t *find_child(const struct outline *o, uint32_t parent, uint32_t key)
{
	uint64_t hash = ((uint64_t)parent << 32 | key) * UINT64_C(0x9e3779b97f4a7c15);
	for (size_t i = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32;; i++) {
		uint32_t *bucket = &o->buckets[i & (o->n_buckets - 1)];
		const struct node *node = node_at(o, *bucket);
		if (!*bucket || (node->parent == parent && node->key == key))
			return bucket;
	}
}

static void index_nodes(struct outline *o, size_t n_nodes)
{
	for (o->n_buckets = 64; o->n_buckets < 2 * n_nodes;)
		o->n_buckets *= 2;
	g_free(o->buckets);
	o->buckets = g_new0(uint32_t, o->n_buckets);
	for (uint32_t i = 1; i < o->nodes->len; i++)
		*find_child(o, node_at(o, i)->parent, node_at(o, i)->key) = i;
}

struct outline *outline_new(uint32_t n_nodes)
{
	struct outline *o = g_new(struct outline, 1);
	*o = (struct outline){n_nodes, .nodes = g_array_new(FALSE, TRUE, sizeof(struct node))};
	g_array_set_size(o->nodes, 1);
	index_nodes(o, 1);
	return o;
}

void outline_free(struct outline *o)
{
	if (!o)
		return;
	g_array_unref(o->nodes);
	g_free(o->buckets);
	g_free(o);
}

static int compare_heaviest_first(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
	return (a < b) - (a > b);
}

void outline_thin(struct outline *o, uint32_t n_nodes)
{
	uint32_t n = o->nodes->len - 1;
	if (n <= n_nodes)
		return;
	g_autofree uint64_t *weights = g_new(uint64_t, n);
	for (uint32_t i = 0; i < n; i++)
		weights[i] = node_at(o, i + 1)->weight;
	qsort(weights, n, sizeof(*weights), compare_heaviest_first);

	g_autofree uint32_t *places = g_new0(uint32_t, n + 1);
	uint32_t end = 1;
	for (uint32_t i = 1; i <= n; i++) {
		struct node node = *node_at(o, i);
		if (node.weight <= weights[n_nodes])
			continue;
		node.parent = places[node.parent];
		places[i] = end;
		*node_at(o, end++) = node;
	}
	g_array_set_size(o->nodes, end);
	index_nodes(o, end);
	o->is_short_of_room = true;
}

void outline_add(struct outline *o, const uint32_t keys[], size_t n_keys, uint64_t weight)
{
	if (o->nodes->len > 4 * o->n_wanted)
		outline_thin(o, 2 * o->n_wanted);
	if (o->n_buckets < 2 * (o->nodes->len + n_keys))
		index_nodes(o, o->nodes->len + n_keys);
	uint32_t parent = 0;
	for (size_t i = 0; i < n_keys; i++) {
		uint32_t *bucket = find_child(o, parent, keys[i]);
		if (!*bucket) {
			if (o->is_short_of_room)
				n_keys = MIN(n_keys, i + MAX(i, MIN_GROWTH));
			*bucket = o->nodes->len;
			g_array_append_vals(o->nodes, &(struct node){parent, keys[i]}, 1);
		}
		parent = *bucket;
		node_at(o, parent)->weight += weight;
	}
}

size_t outline_depth(const struct outline *o, const uint32_t keys[], size_t n_keys)
{
	size_t depth = 0;
	for (uint32_t node = 0; depth < n_keys && (node = *find_child(o, node, keys[depth]));)
		depth++;
	return depth;
}

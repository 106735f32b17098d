#include "query/model/line_roots.h"

#include "store/slot/labels.h"

#define MAX_OFFERED 4

struct tree_key {
	uint64_t machine;
	/* The service and the image, as an interned string. The rest is 0 if this is not NULL. */
	const char *containers;
	uint64_t home;
	int64_t started_ms;
};

/* Any process of a container will do, so there `pid` is 0. */
struct door_key {
	uint64_t tree, home;
	uint32_t uid, pid;
};

/* The process that was seen last, of those with one key. */
struct door {
	struct door_key key;
	uint32_t pid;
	int64_t started_ms, seen_ns;
};

struct line_roots {
	GStringChunk *strings;
	GHashTable *containers; /* From labels to the field of that name in struct tree_key. */
	struct intern trees, door_keys;
	GArray *doors;
	bool is_sorted;
};

struct line_roots *line_roots_new(void)
{
	struct line_roots *r = g_new(struct line_roots, 1);
	*r = (struct line_roots){
		.strings = g_string_chunk_new(4096),
		.containers = g_hash_table_new(g_str_hash, g_str_equal),
		.trees = INTERN_INIT(struct tree_key),
		.door_keys = INTERN_INIT(struct door_key),
		.doors = g_array_new(FALSE, TRUE, sizeof(struct door)),
	};
	return r;
}

void line_roots_free(struct line_roots *r)
{
	if (!r)
		return;
	g_string_chunk_free(r->strings);
	g_hash_table_unref(r->containers);
	intern_clear(&r->trees);
	intern_clear(&r->door_keys);
	g_array_unref(r->doors);
	g_free(r);
}

static const char *containers_like(struct line_roots *r, const char *labels)
{
	void *known;
	if (g_hash_table_lookup_extended(r->containers, labels, NULL, &known))
		return known;
	g_autofree char *container = labels_get(labels, LABEL_CONTAINER);
	g_autofree char *service = labels_get(labels, LABEL_SERVICE);
	g_autofree char *image = labels_get(labels, LABEL_IMAGE);
	g_autofree char *both = g_strjoin("\n", service, image, NULL);
	known = container ? g_string_chunk_insert_const(r->strings, both) : NULL;
	g_hash_table_insert(r->containers, g_string_chunk_insert(r->strings, labels), known);
	return known;
}

uint64_t line_roots_add(struct line_roots *r, const struct slot_tables *t, uint32_t thread,
			int64_t seen_wall_ns)
{
	const struct slot_owner *owner = slot_owner_of(t, thread);
	if (!owner->home)
		return LINE_ROOTS_NONE;
	if (owner->home == OWNER_SEVERAL_HOMES)
		return LINE_ROOTS_SEVERAL;
	const struct slot_thread *stored = slot_thread(t, thread);
	struct tree_key tree = {owner->machine, containers_like(r, slot_string(t, stored->labels))};
	if (!tree.containers)
		tree = (struct tree_key){owner->machine, NULL, owner->home, owner->started_ms};
	struct door_key key = {1 + (uint64_t)intern_add(&r->trees, &tree), owner->home,
			       owner->inner_uid, tree.containers ? 0 : stored->pid};
	uint32_t index = intern_add(&r->door_keys, &key);
	bool is_new = index == r->doors->len;
	g_array_set_size(r->doors, r->door_keys.n_items);
	struct door *door = &g_array_index(r->doors, struct door, index);
	if (is_new || seen_wall_ns > door->seen_ns)
		*door = (struct door){key, stored->pid, owner->started_ms, seen_wall_ns};
	return key.tree;
}

static int compare_latest_first(const void *left, const void *right)
{
	const struct door *a = left, *b = right;
	return (a->seen_ns < b->seen_ns) - (a->seen_ns > b->seen_ns);
}

/* Anybody can name a container like another's. A line of several containers is therefore read only
 * in one that runs as the user whose rights apply. */
static bool leads_to(const struct door *door, uint64_t tree, const struct slot_owner *owner)
{
	return door->key.tree == tree &&
	       (owner->home == OWNER_SEVERAL_HOMES ? door->key.uid == owner->inner_uid
						   : door->key.home == owner->home);
}

json_t *line_roots_describe(struct line_roots *r, uint64_t tree, const struct slot_owner *owner)
{
	if (!r->is_sorted)
		g_array_sort(r->doors, compare_latest_first);
	r->is_sorted = true;
	json_t *processes = json_array();
	for (guint i = 0; i < r->doors->len && json_array_size(processes) < MAX_OFFERED; i++) {
		const struct door *door = &g_array_index(r->doors, struct door, i);
		if (!leads_to(door, tree, owner))
			continue;
		json_t *process = json_pack("{sI sI sI}", "pid", (json_int_t)door->pid,
					    "started_ms", (json_int_t)door->started_ms, "seen_ns",
					    (json_int_t)door->seen_ns);
		if (!door->key.pid)
			json_object_set_new(process, "cgroup",
					    json_integer((json_int_t)door->key.home));
		json_array_append_new(processes, process);
	}
	return json_pack("{sI sI so}", "uid", (json_int_t)owner->inner_uid, "gid",
			 (json_int_t)owner->inner_gid, "processes", processes);
}

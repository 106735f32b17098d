#include "service/discovery/directory.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "kernel/described_cgroups.h"
#include "service/discovery/cgroup_role.h"
#include "service/discovery/container_namer.h"
#include "service/loop/budget.h"

/* A removed cgroup is kept this long, for the samples of its last moments. */
#define KEEP_REMOVED_NS (5 * NSEC_PER_SEC)
/* What an entry takes besides its path: itself, an instance with its labels, and the table. */
#define ENTRY_BYTES 512

struct entry {
	uint64_t id;
	char *path;
	struct entry *parent;
	unsigned n_children;
	struct instance *instance;
	uint64_t removed_ns; /* 0 while the cgroup is there. */
	GList link;          /* In `removed` if it is, and otherwise in `living`. */
};

struct watcher {
	instance_news_fn *on_news;
	void *context;
	cgroup_news_fn *on_cgroup_news; /* Set in the place of on_news. */
};

struct directory {
	const struct daemon_parts *parts;
	struct program *program;
	struct container_namer *namer;
	GHashTable *entries;
	GQueue living;  /* The least recently used first. */
	GQueue removed; /* The oldest first. */
	size_t bytes;
	struct instance *kernel;
	struct instance *unknown; /* For a cgroup whose description found no room in the ring. */
	GArray *watchers;
};

static void tell(struct directory *d, struct instance *i, enum instance_news news, uint64_t time_ns)
{
	for (guint n = 0; n < d->watchers->len; n++) {
		struct watcher w = g_array_index(d->watchers, struct watcher, n);
		if (w.on_news)
			w.on_news(w.context, i, news, time_ns);
	}
}

void directory_watch(struct directory *d, instance_news_fn *on_news, void *context)
{
	g_array_append_vals(d->watchers, &((struct watcher){on_news, context}), 1);
}

void directory_watch_cgroups(struct directory *d, cgroup_news_fn *on_news, void *context)
{
	g_array_append_vals(d->watchers, &((struct watcher){NULL, context, on_news}), 1);
}

void directory_unwatch(struct directory *d, void *context)
{
	for (guint n = d->watchers->len; n-- > 0;)
		if (g_array_index(d->watchers, struct watcher, n).context == context)
			g_array_remove_index(d->watchers, n);
}

static void on_named(void *directory, struct instance *i)
{
	enum instance_news news = i->is_named ? INSTANCE_RENAMED : INSTANCE_NAMED;
	i->is_named = true;
	tell(directory, i, news, clock_ns(CLOCK_MONOTONIC));
}

static struct entry *look_up(const struct directory *d, uint64_t id)
{
	return g_hash_table_lookup(d->entries, &id);
}

static bool is_home(const struct entry *e)
{
	return e->instance->cgroup_id == e->id;
}

static void free_entry(void *entry)
{
	struct entry *e = entry;
	instance_unref(e->instance);
	g_free(e->path);
	g_free(e);
}

static void forget(struct directory *d, struct entry *e)
{
	described_cgroups_forget(d->program, e->id);
	g_hash_table_steal(d->entries, &e->id);
	g_queue_unlink(e->removed_ns ? &d->removed : &d->living, &e->link);
	d->bytes -= ENTRY_BYTES + 2 * strlen(e->path);
	if (e->parent)
		e->parent->n_children--;
	if (is_home(e))
		tell(d, e->instance, INSTANCE_FORGOTTEN, clock_ns(CLOCK_MONOTONIC));
	free_entry(e);
}

static void touch(struct directory *d, struct entry *e)
{
	if (e->removed_ns)
		return;
	g_queue_unlink(&d->living, &e->link);
	g_queue_push_tail_link(&d->living, &e->link);
}

static void mark_removed(struct directory *d, struct entry *e, uint64_t time_ns)
{
	g_queue_unlink(e->removed_ns ? &d->removed : &d->living, &e->link);
	g_queue_push_tail_link(&d->removed, &e->link);
	e->removed_ns = time_ns;
	e->instance->is_removed |= is_home(e);
}

/* Forgets removed cgroups, and then those that were used least lately, until the rest fit. A parent
 * outlasts its children, so that they all keep one instance. */
static void make_room(struct directory *d, const struct entry *spared)
{
	size_t max_bytes = BUDGET_CGROUPS(d->parts->settings->memory_limit_bytes);
	GQueue *queues[] = {&d->removed, &d->living};
	for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
		for (guint n = queues[i]->length; n && d->bytes > max_bytes; n--) {
			struct entry *e = g_queue_peek_head(queues[i]);
			if (e->n_children || e == spared)
				g_queue_push_tail_link(queues[i], g_queue_pop_head_link(queues[i]));
			else
				forget(d, e);
		}
	}
}

void directory_tidy(struct directory *d, uint64_t now_ns)
{
	for (struct entry *e; (e = g_queue_peek_head(&d->removed));) {
		if (e->removed_ns + KEEP_REMOVED_NS > now_ns)
			break;
		if (e->n_children)
			mark_removed(d, e, now_ns);
		else
			forget(d, e);
	}
}

static struct instance *instance_for(const struct entry *e)
{
	struct instance *outer = e->parent ? e->parent->instance : NULL;
	struct cgroup_role role = cgroup_role_of(e->path, outer ? outer->kind : INSTANCE_OTHER);
	g_autofree char *name = role.name;
	if (role.kind == INSTANCE_OTHER && outer && outer->kind != INSTANCE_OTHER)
		return instance_ref(outer);
	return instance_new(role.kind, e->id, e->path, name ?: e->path, outer);
}

/* `parent` is NULL for the root. */
static struct entry *add(struct directory *d, uint64_t id, struct entry *parent, const char *name)
{
	struct entry *e = g_new(struct entry, 1);
	*e = (struct entry){id, g_build_path("/", parent ? parent->path : "/", name, NULL), parent,
			    .link.data = e};
	if (strlen(e->path) >= PATH_MAX)
		e->path[PATH_MAX - 1] = '\0';
	e->instance = instance_for(e);
	if (parent)
		parent->n_children++;
	g_hash_table_insert(d->entries, &e->id, e);
	g_queue_push_tail_link(&d->living, &e->link);
	d->bytes += ENTRY_BYTES + 2 * strlen(e->path);
	make_room(d, e);
	if (is_home(e) && !container_namer_start(d->namer, e->instance))
		on_named(d, e->instance);
	return e;
}

static void take_description(struct directory *d, const struct cgroup_record *record)
{
	struct entry *parent = look_up(d, record->parent_id);
	g_autofree char *name = g_strndup(record->name, sizeof(record->name));
	if (parent || !record->parent_id)
		add(d, record->id, parent, parent ? name : "");
	else /* The parent was forgotten after BPF had looked. Ask for both again. */
		described_cgroups_forget(d->program, record->id);
}

static void apply(struct directory *d, const struct cgroup_record *record)
{
	struct entry *e = look_up(d, record->id);
	if (!e) {
		if (record->event == CGROUP_DESCRIBED)
			take_description(d, record);
		return;
	}
	touch(d, e);
	if (record->event == CGROUP_REMOVED)
		mark_removed(d, e, record->time_ns);
	else if (record->event != CGROUP_DESCRIBED && is_home(e))
		tell(d, e->instance,
		     record->event == CGROUP_FILLED ? INSTANCE_FILLED : INSTANCE_EMPTIED,
		     record->time_ns);
}

void directory_take(struct directory *d, const struct cgroup_record *record)
{
	apply(d, record);
	for (guint n = 0; n < d->watchers->len; n++) {
		struct watcher w = g_array_index(d->watchers, struct watcher, n);
		const struct entry *e = look_up(d, record->id);
		if (w.on_cgroup_news)
			w.on_cgroup_news(w.context, record, e ? e->path : NULL);
	}
}

uint64_t directory_parent(const struct directory *d, uint64_t cgroup_id)
{
	const struct entry *e = look_up(d, cgroup_id);
	return e && e->parent ? e->parent->id : 0;
}

struct instance *directory_find(struct directory *d, uint64_t cgroup_id)
{
	if (cgroup_id == CGROUP_OF_KERNEL)
		return d->kernel;
	struct entry *e = look_up(d, cgroup_id);
	if (!e) {
		described_cgroups_forget(d->program, cgroup_id);
		return d->unknown;
	}
	touch(d, e);
	e->instance->is_wanted = true;
	return e->instance;
}

static struct entry *find_folder(struct directory *d, const char *folder, struct entry *parent,
				 const char *name)
{
	struct stat st;
	if (stat(folder, &st) < 0 || !S_ISDIR(st.st_mode))
		return NULL;
	struct entry *e = look_up(d, st.st_ino) ?: add(d, st.st_ino, parent, name);
	touch(d, e);
	return e;
}

struct instance *directory_find_path(struct directory *d, const char *mount, const char *path)
{
	g_autoptr(GString) folder = g_string_new(mount);
	g_auto(GStrv) names = g_strsplit(path, "/", -1);
	struct entry *e = find_folder(d, mount, NULL, "");
	for (char **name = names; e && *name; name++) {
		if (!**name)
			continue;
		g_string_append_printf(folder, "/%s", *name);
		e = find_folder(d, folder->str, e, *name);
	}
	return e ? e->instance : NULL;
}

struct directory *directory_new(const struct daemon_parts *parts, struct program *program)
{
	struct directory *d = g_new(struct directory, 1);
	*d = (struct directory){
		.parts = parts,
		.program = program,
		.namer = container_namer_new(parts, on_named, d),
		.entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_entry),
		.kernel = instance_new(INSTANCE_KERNEL, 0, "", "kernel", NULL),
		.unknown = instance_new(INSTANCE_OTHER, 0, "", "[unknown]", NULL),
		.watchers = g_array_new(FALSE, FALSE, sizeof(struct watcher)),
	};
	d->kernel->is_named = d->unknown->is_named = true;
	return d;
}

void directory_free(struct directory *d)
{
	if (!d)
		return;
	g_array_set_size(d->watchers, 0);
	container_namer_free(d->namer);
	g_hash_table_unref(d->entries);
	instance_unref(d->kernel);
	instance_unref(d->unknown);
	g_array_unref(d->watchers);
	g_free(d);
}

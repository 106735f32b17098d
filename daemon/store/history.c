/* The root and its targets' folders. They are listed once, at startup; after that the counts follow
 * our own writes. retention.c decides what goes. */
#include "store/history.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/target_name.h"
#include "store/folder.h"
#include "store/history_state.h"
#include "store/layout.h"

static void target_free(void *target)
{
	struct history_target *t = target;
	g_free(t->name);
	stock_clear(&t->stock);
	idle_symbols_free(t->idle_symbols);
	g_free(t);
}

void history_forget_folder(struct history_target *t)
{
	stock_clear(&t->stock);
	stock_init(&t->stock);
	idle_symbols_free(t->idle_symbols);
	t->idle_symbols = idle_symbols_new();
	t->symbols_bytes = 0;
	t->has_folder = false;
}

static struct history_target *ensure_target(struct history *h, const char *name)
{
	struct history_target *t = g_hash_table_lookup(h->by_name, name);
	if (t)
		return t;
	t = g_new0(struct history_target, 1);
	t->name = g_strdup(name);
	history_forget_folder(t);
	g_ptr_array_add(h->targets, t);
	g_hash_table_insert(h->by_name, t->name, t);
	return t;
}

int history_open_target(const struct history *h, const struct history_target *t)
{
	g_autofree char *name = layout_target_dir(t->name);
	return folder_open(h->root_fd, name);
}

static int make_target_folder(const struct history *h, const char *target)
{
	g_autofree char *name = layout_target_dir(target);
	return folder_make(h->root_fd, name);
}

static void add_file_bytes(int dir_fd, const char *name, void *total)
{
	*(uint64_t *)total += folder_file_bytes(dir_fd, name);
}

static void measure_symbols(struct history_target *t, int dir_fd)
{
	t->symbols_bytes = 0;
	auto_close int fd = folder_open(dir_fd, LAYOUT_SYMBOLS_DIR);
	if (fd >= 0)
		folder_list(fd, add_file_bytes, &t->symbols_bytes);
}

void history_sweep_symbols(struct history *h, struct history_target *t, int dir_fd)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&h->claims->mutex);
	if (g_hash_table_contains(h->claims->names, t->name))
		return;
	uint64_t first_slot = t->stock.n_slots ? stock_first(&t->stock) : UINT64_MAX;
	if (idle_symbols_sweep(t->idle_symbols, dir_fd, first_slot))
		measure_symbols(t, dir_fd);
}

static int take_stock(struct history *h, const char *target)
{
	struct history_target *t = ensure_target(h, target);
	auto_close int fd = history_open_target(h, t);
	if (fd < 0)
		return fd == -ENOTDIR || fd == -ELOOP ? 0 : fd;
	int r = stock_take(&t->stock, fd);
	if (r < 0)
		return r;
	t->has_folder = true;
	stock_measure(&t->stock, fd, HISTORY_BATCH);
	idle_symbols_load(t->idle_symbols, fd, t->stock.next_slot);
	measure_symbols(t, fd);
	history_sweep_symbols(h, t, fd);
	return 0;
}

static int remove_from_root(const struct history *h, const char *name)
{
	g_autofree char *path = g_build_filename(h->root_path, name, NULL);
	return file_remove_tree(path);
}

struct opening {
	struct history *history;
	int result;
};

static void open_entry(int root_fd, const char *name, void *context)
{
	struct opening *o = context;
	const char *target = layout_parse_target_dir(name);
	/* A folder that cannot be listed is an error: its numbers would be used again. */
	if (target && o->result == 0)
		o->result = take_stock(o->history, target);
	else if (folder_is_temporary(name))
		remove_from_root(o->history, name);
}

static int open_root(struct history *h)
{
	g_autofree char *parent = g_path_get_dirname(h->root_path);
	if (g_mkdir_with_parents(parent, 0755) < 0 ||
	    (mkdir(h->root_path, FOLDER_MODE) < 0 && errno != EEXIST))
		return -errno;
	h->root_fd = open(h->root_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (h->root_fd < 0)
		return -errno;

	/* Not the folder itself: anyone who may read that could lock it and keep the daemon out. */
	h->lock_fd = openat(h->root_fd, LAYOUT_LOCK_FILE,
			    O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	if (h->lock_fd < 0)
		return -errno;
	if (flock(h->lock_fd, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? -EBUSY : -errno;
	return 0;
}

int history_open(const char *root_path, struct history **ret)
{
	auto_free(history) h = g_new(struct history, 1);
	*h = (struct history){
		.root_path = g_canonicalize_filename(root_path, NULL),
		.root_fd = -1,
		.lock_fd = -1,
		.targets = g_ptr_array_new_with_free_func(target_free),
		.by_name = g_hash_table_new(g_str_hash, g_str_equal),
		.claims = g_new(struct history_claims, 1),
	};
	g_mutex_init(&h->claims->mutex);
	h->claims->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	struct opening opening = {.history = h};
	int r = open_root(h);
	if (r == 0)
		r = folder_list(h->root_fd, open_entry, &opening);
	if (r < 0 || opening.result < 0)
		return r < 0 ? r : opening.result;
	*ret = g_steal_pointer(&h);
	return 0;
}

void history_free(struct history *h)
{
	if (!h)
		return;
	g_hash_table_unref(h->claims->names);
	g_mutex_clear(&h->claims->mutex);
	g_free(h->claims);
	g_hash_table_unref(h->by_name);
	g_ptr_array_unref(h->targets);
	close_fd(&h->lock_fd);
	close_fd(&h->root_fd);
	g_free(h->root_path);
	g_free(h);
}

int history_root_fd(const struct history *h)
{
	return h->root_fd;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

char **history_targets(const struct history *h)
{
	char **names = g_new0(char *, h->targets->len + 1);
	size_t n = 0;
	for (guint i = 0; i < h->targets->len; i++) {
		const struct history_target *t = h->targets->pdata[i];
		if (t->has_folder)
			names[n++] = g_strdup(t->name);
	}
	qsort(names, n, sizeof(*names), compare_names);
	return names;
}

struct history_extent history_extent(const struct history *h, const char *target)
{
	const struct history_target *t = g_hash_table_lookup(h->by_name, target);
	if (!t)
		return (struct history_extent){0};
	bool has_slots = t->stock.n_slots > 0;
	return (struct history_extent){
		.has_slots = has_slots,
		.first_slot = has_slots ? stock_first(&t->stock) : 0,
		.last_slot = has_slots ? stock_last(&t->stock) : 0,
		.next_slot = t->stock.next_slot,
		.disk_bytes = stock_estimated_bytes(&t->stock) + t->symbols_bytes,
	};
}

int history_add_slot(struct history *h, const struct pack_label *label,
		     const struct slot_tables *tables, struct slot *slot)
{
	uint64_t number = slot->summary.number;
	if (!target_name_valid(label->target) || number >= INT64_MAX)
		return -EINVAL;
	struct history_target *t = ensure_target(h, label->target);

	auto_close int fd = history_open_target(h, t);
	if (fd == -ENOENT) {
		history_forget_folder(t); /* It is new, or someone has deleted it. */
		fd = make_target_folder(h, t->name);
	}
	t->stock.next_slot = MAX(t->stock.next_slot, number + 1);
	if (fd < 0)
		return fd;
	t->has_folder = true;

	if (MAX(slot->samples->len, tables->nodes.n_items) > PACK_MAX_ITEMS)
		return -EFBIG;
	int r = idle_symbols_use(t->idle_symbols, fd, tables);
	if (r < 0)
		return r;
	g_autoptr(GBytes) file = pack_encode(label, tables, &slot, 1);
	return stock_add(&t->stock, fd, number, file);
}

int history_reset(struct history *h, const char *target)
{
	if (!target_name_valid(target))
		return -EINVAL;

	/* The rename makes it all or nothing; after a crash, the next start finishes the job. */
	g_autofree char *name = layout_target_dir(target);
	g_autofree char *doomed = g_strconcat(FOLDER_TEMPORARY_PREFIX, name, NULL);
	remove_from_root(h, doomed);
	int r = renameat(h->root_fd, name, h->root_fd, doomed) < 0 ? -errno : 0;
	if (r < 0 && r != -ENOENT)
		return r;

	struct history_target *t = g_hash_table_lookup(h->by_name, target);
	if (t)
		history_forget_folder(t);
	return r == 0 ? remove_from_root(h, doomed) : 0;
}

int history_open_symbols(const struct history *h, const char *target)
{
	if (!target_name_valid(target))
		return -EINVAL;
	g_mutex_lock(&h->claims->mutex);
	g_hash_table_add(h->claims->names, g_strdup(target));
	g_mutex_unlock(&h->claims->mutex);

	auto_close int fd = make_target_folder(h, target);
	return fd < 0 ? fd : folder_make(fd, LAYOUT_SYMBOLS_DIR);
}

void history_symbols_changed(struct history *h, const char *target)
{
	if (!target_name_valid(target))
		return;
	struct history_target *t = ensure_target(h, target);
	auto_close int fd = history_open_target(h, t);
	if (fd < 0)
		return;
	t->has_folder = true;
	measure_symbols(t, fd);
}

void history_set_limits(struct history *h, const char *target, const struct history_limits *limits)
{
	*(target ? &ensure_target(h, target)->limits : &h->limits) = *limits;
}

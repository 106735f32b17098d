/* Manages the root and the targets' folders. The folders are listed at startup, and after that the
 * bookkeeping follows our own writes. packing.c, pinning.c and retention.c decide what becomes of
 * the slots, and durability.c syncs them. */
#include "store/history/history.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/compare.h"
#include "base/os/file.h"
#include "base/text/target_name.h"
#include "store/folder/folder.h"
#include "store/folder/layout.h"
#include "store/history/history_state.h"

static void clear_folder(struct history_target *t)
{
	inventory_clear(&t->inventory);
	symbol_uses_free(t->symbols);
	dates_free(t->dates);
	g_clear_pointer(&t->pins, g_ptr_array_unref);
	g_clear_pointer(&t->pinned_slots, g_array_unref);
}

static void target_free(void *target)
{
	struct history_target *t = target;
	clear_folder(t);
	g_free(t->name);
	g_free(t);
}

static void forget_folder(struct history_target *t)
{
	clear_folder(t);
	*t = (struct history_target){.name = t->name,
				     .limits = t->limits,
				     .symbols = symbol_uses_new(),
				     .pins = pins_new(),
				     .dates = dates_new()};
	inventory_init(&t->inventory);
	history_recount(t);
}

static struct history_target *ensure_target(struct history *h, const char *name)
{
	struct history_target *t = g_hash_table_lookup(h->by_name, name);
	if (t)
		return t;
	t = g_new0(struct history_target, 1);
	t->name = g_strdup(name);
	forget_folder(t);
	g_ptr_array_add(h->targets, t);
	g_hash_table_insert(h->by_name, t->name, t);
	return t;
}

int history_open_target(const struct history *h, struct history_target *t)
{
	g_autofree char *name = layout_target_dir(t->name);
	int fd = folder_open(h->root_fd, name);
	if (fd == -ENOENT) {
		/* The target is new, or someone has deleted its folder. Numbering continues
		 * regardless. */
		uint64_t next_slot = t->inventory.next_slot;
		forget_folder(t);
		t->inventory.next_slot = next_slot;
	}
	return fd;
}

static int make_target_folder(const struct history *h, const char *target)
{
	g_autofree char *name = layout_target_dir(target);
	return folder_make(h->root_fd, name);
}

int history_make_target(struct history *h, const char *target, struct history_target **ret)
{
	struct history_target *t = *ret = ensure_target(h, target);
	int fd = history_open_target(h, t);
	if (fd == -ENOENT)
		fd = make_target_folder(h, t->name);
	t->has_folder |= fd >= 0;
	return fd;
}

static int take_inventory(struct history *h, const char *target)
{
	struct history_target *t = ensure_target(h, target);
	auto_close int fd = history_open_target(h, t);
	if (fd < 0)
		return fd == -ENOTDIR || fd == -ELOOP ? 0 : fd;
	struct stat st;
	if (fstat(fd, &st) < 0)
		return -errno;
	uint64_t changed_ns = (uint64_t)st.st_mtime * NSEC_PER_SEC + (uint64_t)st.st_mtim.tv_nsec;
	h->seen_wall_ns = MAX(h->seen_wall_ns, (int64_t)changed_ns);
	int r = inventory_take(&t->inventory, fd);
	if (r < 0 || (r = pins_read(t->pins, fd)) < 0)
		return r;
	t->has_folder = true;
	if (t->inventory.reserved_end)
		history_recover(t, fd);
	dates_free(t->dates);
	t->dates = dates_read(fd);
	inventory_measure(&t->inventory, fd, (struct slot_range){0, INT64_MAX}, HISTORY_BATCH);
	symbol_uses_load(t->symbols, fd, &t->inventory);
	history_recount(t);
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
	/* A folder that cannot be listed is an error, since its slot numbers would be used
	 * again. */
	if (target && o->result == 0)
		o->result = take_inventory(o->history, target);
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

	/* Lock a private file. If the lock were on the folder, anyone who may read the folder could
	 * take it and keep the daemon out. */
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

char **history_targets(const struct history *h)
{
	char **names = g_new0(char *, h->targets->len + 1);
	size_t n = 0;
	for (guint i = 0; i < h->targets->len; i++) {
		const struct history_target *t = h->targets->pdata[i];
		if (t->has_folder)
			names[n++] = g_strdup(t->name);
	}
	qsort(names, n, sizeof(*names), compare_strings);
	return names;
}

struct history_extent history_extent(const struct history *h, const char *target)
{
	const struct history_target *t = g_hash_table_lookup(h->by_name, target);
	if (!t)
		return (struct history_extent){0};
	guint n_runs = t->inventory.runs->len;
	return (struct history_extent){
		.has_slots = n_runs > 0,
		.first_slot = n_runs ? inventory_run(&t->inventory, 0)->slots.first : 0,
		.last_slot = n_runs ? inventory_run(&t->inventory, n_runs - 1)->slots.last : 0,
		.next_slot = t->inventory.next_slot,
		.next_stored = t->inventory.next_stored,
		.disk_bytes = t->usage.disk_bytes,
	};
}

int history_add_slot(struct history *h, const struct pack_label *label,
		     const struct slot_tables *tables, struct slot *slot)
{
	uint64_t number = slot->summary.number;
	if (!target_name_valid(label->target) || number >= INT64_MAX)
		return -EINVAL;
	struct history_target *t;
	auto_close int fd = history_make_target(h, label->target, &t);
	t->inventory.next_slot = MAX(t->inventory.next_slot, number + 1);
	if (fd < 0)
		return fd;

	if (MAX(slot->samples->len, tables->nodes.n_items) > PACK_MAX_ITEMS)
		return -EFBIG;
	/* If the dates cannot be saved here, history_set_time() retries and reports the error. */
	dates_note_slot(t->dates, number, slot->summary.start_wall_ns, slot->clock_offset_ns);
	history_keep_dates(h, t, UINT64_MAX);
	g_autoptr(GBytes) file = pack_encode(label, tables, &slot, 1);
	uint64_t bytes;
	int r = inventory_add(&t->inventory, fd, number, file, &bytes);
	if (r == -ENOSPC && history_make_room(h, g_bytes_get_size(file)))
		r = inventory_add(&t->inventory, fd, number, file, &bytes);
	if (r < 0)
		return r;
	t->unsynced = (struct slot_range){t->has_unsynced ? t->unsynced.first : number, number};
	t->has_unsynced = true;

	/* This runs for every slot, so the usual case updates the totals without a full recount. */
	if (symbol_uses_note(t->symbols, fd, tables, number) ||
	    ranges_skip(t->pinned_slots, number) != number) {
		history_recount(t);
	} else {
		t->usage.disk_bytes += bytes;
		t->usage.needed_bytes += bytes;
		t->usage.unpinned_bytes += bytes;
	}
	return 0;
}

int history_reset(struct history *h, const char *target)
{
	if (!target_name_valid(target))
		return -EINVAL;

	/* The rename makes the reset atomic. After a crash, the next start deletes the renamed
	 * folder. */
	g_autofree char *name = layout_target_dir(target);
	g_autofree char *doomed = g_strconcat(FOLDER_TEMPORARY_PREFIX, name, NULL);
	remove_from_root(h, doomed);
	int r = renameat(h->root_fd, name, h->root_fd, doomed) < 0 ? -errno : 0;
	if (r < 0 && r != -ENOENT)
		return r;

	struct history_target *t = g_hash_table_lookup(h->by_name, target);
	if (t)
		forget_folder(t);
	return r == 0 ? remove_from_root(h, doomed) : 0;
}

int history_open_symbols(const struct history *h, const char *target)
{
	if (!target_name_valid(target))
		return -EINVAL;
	auto_close int fd = make_target_folder(h, target);
	return fd < 0 ? fd : folder_make(fd, LAYOUT_SYMBOLS_DIR);
}

static char *claim_name(const char *target, const struct object_id *id)
{
	g_autofree char *file = layout_symbols_name(id);
	return g_build_filename(target, file, NULL);
}

void history_claim_symbols(const struct history *h, const char *target, const struct object_id *id)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&h->claims->mutex);
	g_hash_table_add(h->claims->names, claim_name(target, id));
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
	symbol_uses_measure(t->symbols, fd);
	history_recount(t);
}

GArray *history_unused_symbols(struct history *h)
{
	g_mutex_lock(&h->claims->mutex);
	g_hash_table_remove_all(h->claims->names);
	g_mutex_unlock(&h->claims->mutex);

	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct unused_symbols));
	for (guint i = 0; i < h->targets->len; i++) {
		const struct history_target *t = h->targets->pdata[i];
		if (!t->usage.n_unused_symbols)
			continue;
		g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(struct object_id));
		symbol_uses_list_unused(t->symbols, ids);
		for (guint n = 0; n < ids->len; n++) {
			struct unused_symbols unused = {t->name,
							g_array_index(ids, struct object_id, n)};
			g_array_append_val(list, unused);
		}
	}
	return list;
}

void history_remove_symbols(struct history *h, const GArray *unused)
{
	/* The lock is held throughout. A thread that is about to save a symbol file either claims
	 * it first, and the file is kept, or finds it gone and writes it again. */
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&h->claims->mutex);
	const struct unused_symbols *files = (const struct unused_symbols *)unused->data;
	for (guint i = 0; i < unused->len;) {
		const char *name = files[i].target;
		struct history_target *t = ensure_target(h, name);
		auto_close int fd = history_open_target(h, t);
		for (; i < unused->len && files[i].target == name; i++) {
			g_autofree char *claim = claim_name(name, &files[i].id);
			if (fd >= 0 && !g_hash_table_contains(h->claims->names, claim))
				symbol_uses_remove(t->symbols, fd, &files[i].id);
		}
		history_recount(t);
	}
}

void history_set_limits(struct history *h, const char *target, const struct history_limits *limits)
{
	*(target ? &ensure_target(h, target)->limits : &h->limits) = *limits;
}

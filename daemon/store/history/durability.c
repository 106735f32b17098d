/* Limits what a power cut can lose, and makes sure that no slot number is used twice.
 *
 * Syncing each slot as it is written would commit the file system's journal once a second for every
 * target, so slots are synced in batches. A slot can therefore be seen, and its number quoted,
 * before it is safely on disk. If numbering simply continued from the last file after a power cut,
 * that number would come to mean a different slot.
 *
 * So numbers are reserved ahead, about 60 at a time, by renaming an empty file and syncing the
 * folder. A clean shutdown removes the reservation. A daemon that finds one at startup continues
 * after the reserved numbers, and removes any empty slot files among the newest. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text/target_name.h"
#include "store/folder/folder.h"
#include "store/history/history_state.h"

/* The reservation stays well ahead, because numbers are also given out before their slots are
 * written: in incidents, and to `calls`. */
#define MIN_RESERVED 30
#define MAX_RESERVED 90
/* This is more slots than are written between two syncs, even at the shortest slot_duration. */
#define MAX_UNSYNCED 256

int history_reserve(struct history *h, const char *target, uint64_t number)
{
	if (!target_name_valid(target) || number >= INT64_MAX - MAX_RESERVED)
		return -EINVAL;
	struct history_target *t;
	auto_close int fd = history_make_target(h, target, &t);
	t->inventory.next_slot = MAX(t->inventory.next_slot, number + 1);
	if (fd < 0)
		return fd;
	if (t->inventory.is_reserved && number + MIN_RESERVED < t->inventory.reserved_end)
		return 0;
	/* The target's folder may be new, so its entry in the root is synced too. */
	if (!t->inventory.is_reserved && fsync(h->root_fd) < 0)
		return -errno;
	uint64_t end = number + MAX_RESERVED + 1;
	int r = inventory_reserve(&t->inventory, fd, end);
	/* Some file systems need free space even to rename a file. */
	return r == -ENOSPC && history_make_room(h, 0) ? inventory_reserve(&t->inventory, fd, end)
						       : r;
}

void history_recover(struct history_target *t, int dir_fd)
{
	struct inventory *s = &t->inventory;
	s->next_slot = MAX(s->next_slot, s->reserved_end);
	if (!s->next_stored)
		return;
	t->has_unsynced = true;
	t->unsynced = (struct slot_range){s->next_stored - MIN(s->next_stored, MAX_UNSYNCED),
					  s->next_stored - 1};

	/* A file's name may reach the disk before its content. Remove such empty files, or they
	 * would be reported as damaged for as long as they are kept. */
	struct slot_file file;
	for (uint64_t n = t->unsynced.first; inventory_find(s, n, &file); n = file.slots.last + 1) {
		g_autofree char *name = layout_file_name(&file);
		struct stat st;
		if (!file.packed && fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
		    st.st_size == 0)
			inventory_drop(s, dir_fd, &file);
	}
}

void history_resume(struct history *h, const char *target, uint64_t next_slot)
{
	struct history_target *t = g_hash_table_lookup(h->by_name, target);
	if (t)
		t->inventory.next_slot =
			CLAMP(next_slot, t->inventory.next_stored, t->inventory.next_slot);
}

GArray *history_take_unsynced(struct history *h)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct unsynced_slots));
	for (guint i = 0; i < h->targets->len; i++) {
		struct history_target *t = h->targets->pdata[i];
		if (t->has_unsynced)
			g_array_append_vals(list, &(struct unsynced_slots){t->name, t->unsynced},
					    1);
		t->has_unsynced = false;
	}
	return list;
}

/* Syncs a slot file if `waits` is set, and otherwise only starts its writeback. A missing file is
 * no error: it has either been removed, or gone into a pack that is already synced. */
static int flush_slot(int dir_fd, uint64_t number, bool waits)
{
	g_autofree char *name = layout_slot_name(number);
	auto_close int fd = openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? 0 : -errno;
	return (waits ? fsync(fd) : sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE)) < 0 ? -errno
											  : 0;
}

static int flush_target(const struct history *h, const struct unsynced_slots *u, bool waits)
{
	g_autofree char *name = layout_target_dir(u->target);
	auto_close int fd = folder_open(h->root_fd, name);
	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	int result = 0;
	for (uint64_t number = u->slots.first; number <= u->slots.last; number++) {
		int r = flush_slot(fd, number, waits);
		result = result ?: r;
	}
	int r = waits && fsync(fd) < 0 ? -errno : 0;
	return result ?: r;
}

int history_sync(const struct history *h, const GArray *unsynced)
{
	/* Start all the writes before waiting for any, so that one journal commit covers every
	 * file. */
	const struct unsynced_slots *list = (const struct unsynced_slots *)unsynced->data;
	for (guint i = 0; i < unsynced->len; i++)
		flush_target(h, &list[i], false);
	int result = 0;
	for (guint i = 0; i < unsynced->len; i++) {
		int r = flush_target(h, &list[i], true);
		result = result ?: r;
	}
	return result;
}

int history_close(struct history *h)
{
	g_autoptr(GArray) unsynced = history_take_unsynced(h);
	int synced = history_sync(h, unsynced), result = synced;
	for (guint i = 0; i < h->targets->len; i++) {
		struct history_target *t = h->targets->pdata[i];
		int r = history_keep_dates(h, t, 0);
		result = result ?: r;
		auto_close int fd =
			synced == 0 && t->inventory.reserved_end ? history_open_target(h, t) : -1;
		r = fd >= 0 ? inventory_release(&t->inventory, fd) : 0;
		result = result ?: r;
	}
	return result;
}

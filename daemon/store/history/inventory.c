#include "store/history/inventory.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/log.h"
#include "base/os/file.h"
#include "store/folder/folder.h"

#define MAX_RUN_FILES 256

void inventory_init(struct inventory *s)
{
	*s = (struct inventory){.runs = g_array_new(FALSE, FALSE, sizeof(struct inventory_run))};
}

void inventory_clear(struct inventory *s)
{
	g_clear_pointer(&s->runs, g_array_unref);
}

static uint64_t file_bytes(int dir_fd, const struct slot_file *file)
{
	g_autofree char *name = layout_file_name(file);
	return folder_file_bytes(dir_fd, name);
}

static int unlink_file(int dir_fd, const struct slot_file *file)
{
	g_autofree char *name = layout_file_name(file);
	int r = unlinkat(dir_fd, name, 0) < 0 ? -errno : 0;
	/* A file that is missing, immutable or a folder counts as removed. Otherwise it would keep
	 * retention from ever reaching the newer files. */
	if (r == -EPERM || r == -EISDIR)
		log_warning("Cannot remove %s, which is passed over: %s", name, g_strerror(-r));
	return r == -ENOENT || r == -EPERM || r == -EISDIR ? 0 : r;
}

static void note_stored(struct inventory *s, uint64_t number)
{
	s->next_stored = MAX(s->next_stored, number + 1);
	s->next_slot = MAX(s->next_slot, number + 1);
}

static void append(struct inventory *s, struct inventory_run run)
{
	struct inventory_run *last = s->runs->len ? inventory_run(s, s->runs->len - 1) : NULL;
	if (last && !last->packed && !run.packed && last->measured == run.measured &&
	    last->slots.last + 1 == run.slots.first && range_length(last->slots) < MAX_RUN_FILES) {
		last->slots.last++;
		last->bytes += run.bytes;
	} else {
		g_array_append_val(s->runs, run);
	}
	note_stored(s, run.slots.last);
}

struct listing {
	struct inventory *inventory;
	GArray *files;
};

static void list_entry(int dir_fd, const char *name, void *context)
{
	struct listing *l = context;
	struct slot_file file;
	uint64_t number;
	if (layout_parse_file_name(name, &file)) {
		g_array_append_val(l->files, file);
	} else if (layout_parse_mark_name(name, &number)) {
		l->inventory->has_mark = true;
		l->inventory->mark = MAX(l->inventory->mark, number);
		note_stored(l->inventory, number);
	} else if (layout_parse_reservation_name(name, &number)) {
		l->inventory->reserved_end = MAX(l->inventory->reserved_end, number + 1);
	} else if (folder_is_temporary(name)) {
		unlinkat(dir_fd, name, 0);
	}
}

/* Returns whether the files that a pack covers can safely be removed: every slot in the pack can be
 * read, and its name has been synced. */
static bool is_sound(struct inventory *s, int dir_fd, const struct slot_file *file)
{
	auto_free(pack) pack = NULL;
	if (folder_read_pack(dir_fd, file, &pack) < 0)
		return false;
	for (size_t i = 0; i < pack_n_slots(pack); i++) {
		auto_free(slot) slot = NULL;
		if (pack_slot(pack, i, &slot) < 0)
			return false;
	}
	bool synced = fsync(dir_fd) == 0;
	s->stale |= !synced;
	return synced;
}

int inventory_take(struct inventory *s, int dir_fd)
{
	g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct slot_file));
	int r = folder_list(dir_fd, list_entry, &(struct listing){s, list});
	if (r < 0)
		return r;
	folder_sort_files(list);
	g_array_set_size(s->runs, 0);
	s->stale = false;

	const struct slot_file *files = (const struct slot_file *)list->data;
	for (guint i = 0, end; i < list->len; i = end) {
		append(s, (struct inventory_run){files[i].slots, .packed = files[i].packed});
		for (end = i + 1;
		     end < list->len && range_covers(files[i].slots, files[end].slots);)
			end++;
		if (end == i + 1 || !is_sound(s, dir_fd, &files[i]))
			continue;
		for (guint covered = i + 1; covered < end; covered++)
			s->stale |= unlink_file(dir_fd, &files[covered]) < 0;
	}
	return 0;
}

/* Measures the run's size on disk, and returns the number of files in it. */
static uint64_t measure_run(struct inventory_run *run, int dir_fd)
{
	run->measured = true;
	run->bytes = run->packed ? file_bytes(dir_fd, &(struct slot_file){run->slots, true}) : 0;
	for (uint64_t n = run->slots.first; !run->packed && n <= run->slots.last; n++)
		run->bytes += file_bytes(dir_fd, &(struct slot_file){{n, n}});
	return run->packed ? 1 : range_length(run->slots);
}

uint64_t inventory_measure(struct inventory *s, int dir_fd, struct slot_range range,
			   uint64_t max_files)
{
	uint64_t n_files = 0;
	for (guint i = s->runs->len; i-- > 0 && n_files < max_files;)
		if (!inventory_run(s, i)->measured &&
		    range_overlaps(inventory_run(s, i)->slots, range))
			n_files += measure_run(inventory_run(s, i), dir_fd);
	return n_files;
}

bool inventory_find(const struct inventory *s, uint64_t number, struct slot_file *ret)
{
	guint index = ranges_search(s->runs, number);
	if (index == s->runs->len)
		return false;
	const struct inventory_run *run = inventory_run(s, index);
	number = MAX(number, run->slots.first);
	*ret = run->packed ? (struct slot_file){run->slots, true}
			   : (struct slot_file){{number, number}};
	return true;
}

uint64_t inventory_count(const struct inventory *s, struct slot_range range)
{
	uint64_t n_slots = 0;
	for (guint i = ranges_search(s->runs, range.first);
	     i < s->runs->len && inventory_run(s, i)->slots.first <= range.last; i++)
		n_slots += range_length(range_common(inventory_run(s, i)->slots, range));
	return n_slots;
}

int inventory_add(struct inventory *s, int dir_fd, uint64_t number, GBytes *file,
		  uint64_t *ret_bytes)
{
	if (number < s->next_stored)
		return -EEXIST;
	g_autofree char *name = layout_slot_name(number);
	int r = folder_write(dir_fd, name, file, false);
	if (r < 0)
		return r;
	*ret_bytes = folder_file_bytes(dir_fd, name);
	append(s, (struct inventory_run){{number, number}, *ret_bytes, .measured = true});
	return 0;
}

/* Writes the mark that records the highest slot number used. The number is in the name of an empty
 * file, which needs no free block, so retention can still work on a full disk. */
static int write_mark(struct inventory *s, int dir_fd)
{
	uint64_t mark = s->next_slot - 1;
	if (s->has_mark && s->mark == mark)
		return 0;
	g_autofree char *name = layout_mark_name(mark);
	int r = file_write_atomic(dir_fd, name, "", 0, true);
	if (r < 0)
		return r;

	g_autofree char *old_name = layout_mark_name(s->mark);
	if (s->has_mark)
		unlinkat(dir_fd, old_name, 0);
	s->has_mark = true;
	s->mark = mark;
	return 0;
}

int inventory_reserve(struct inventory *s, int dir_fd, uint64_t end)
{
	end = MAX(end, s->reserved_end);
	g_autofree char *name = layout_reservation_name(end - 1);
	g_autofree char *old_name = layout_reservation_name(s->reserved_end - 1);
	int r = !s->reserved_end                               ? -ENOENT
		: renameat(dir_fd, old_name, dir_fd, name) < 0 ? -errno
							       : 0;
	if (r == -ENOENT)
		r = file_write_atomic(dir_fd, name, "", 0, false);
	if (r < 0)
		return r;
	s->reserved_end = end;
	s->is_reserved = fsync(dir_fd) == 0;
	return s->is_reserved ? 0 : -errno;
}

int inventory_release(struct inventory *s, int dir_fd)
{
	uint64_t end = s->runs->len ? inventory_run(s, s->runs->len - 1)->slots.last + 1 : 0;
	int r = s->next_slot > end ? write_mark(s, dir_fd) : 0;
	if (r < 0)
		return r;
	g_autofree char *name = layout_reservation_name(s->reserved_end - 1);
	if (unlinkat(dir_fd, name, 0) < 0 && errno != ENOENT)
		return -errno;
	s->reserved_end = 0;
	s->is_reserved = false;
	return fsync(dir_fd) < 0 ? -errno : 0;
}

/* Takes a removed file of size `bytes` out of its run, which may have to be split in two. */
static void forget(struct inventory *s, int dir_fd, const struct slot_file *file, uint64_t bytes)
{
	guint index = ranges_search(s->runs, file->slots.last);
	struct inventory_run *run = inventory_run(s, index);
	if (range_covers(file->slots, run->slots)) {
		g_array_remove_index(s->runs, index);
	} else if (file->slots.first == run->slots.first) {
		/* If someone else removed the file, its size is unknown, so use the run's
		 * average. */
		run->bytes -= MIN(bytes ?: run->bytes / range_length(run->slots), run->bytes);
		run->slots.first++;
	} else {
		struct inventory_run after = {{file->slots.last + 1, run->slots.last}};
		run->slots.last = file->slots.first - 1;
		measure_run(run, dir_fd);
		measure_run(&after, dir_fd);
		if (after.slots.first <= after.slots.last)
			g_array_insert_val(s->runs, index + 1, after);
	}
}

void inventory_drop(struct inventory *s, int dir_fd, const struct slot_file *file)
{
	if (unlink_file(dir_fd, file) == 0)
		forget(s, dir_fd, file, 0);
}

static int write_packs(struct inventory *s, int dir_fd, const struct inventory_pack packs[],
		       size_t n_packs)
{
	for (size_t i = 0; i < n_packs; i++) {
		g_autofree char *name = layout_file_name(&(struct slot_file){packs[i].slots, true});
		int r = folder_write(dir_fd, name, packs[i].bytes, true);
		if (r < 0) {
			s->stale |= i > 0 || faccessat(dir_fd, name, F_OK, 0) == 0;
			return r;
		}
	}
	return 0;
}

int inventory_replace(struct inventory *s, int dir_fd, struct slot_range old,
		      const struct inventory_pack packs[], size_t n_packs)
{
	bool takes_newest = old.last >= inventory_run(s, s->runs->len - 1)->slots.last &&
			    (!n_packs || packs[n_packs - 1].slots.last < old.last);
	int r = takes_newest ? write_mark(s, dir_fd) : 0;
	if (r < 0 || (r = write_packs(s, dir_fd, packs, n_packs)) < 0)
		return r;

	struct slot_file file;
	for (uint64_t n = old.first; inventory_find(s, n, &file) && file.slots.last <= old.last;
	     n = file.slots.last + 1) {
		if (!range_covers(old, file.slots))
			continue;
		uint64_t bytes = file_bytes(dir_fd, &file);
		r = unlink_file(dir_fd, &file);
		if (r < 0 && !n_packs)
			return r;
		s->stale |= r < 0;
		forget(s, dir_fd, &file, bytes);
	}
	for (size_t i = 0; i < n_packs; i++) {
		struct inventory_run run = {packs[i].slots, .packed = true};
		measure_run(&run, dir_fd);
		g_array_insert_val(s->runs, ranges_search(s->runs, run.slots.last), run);
	}
	return 0;
}

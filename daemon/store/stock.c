#include "store/stock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "store/folder.h"
#include "store/layout.h"

/* Consecutive numbers, both ends included. */
struct stock_run {
	uint64_t first, last;
};

static struct stock_run *run_at(const struct stock *s, guint index)
{
	return &g_array_index(s->runs, struct stock_run, index);
}

void stock_init(struct stock *s)
{
	*s = (struct stock){.runs = g_array_new(FALSE, FALSE, sizeof(struct stock_run))};
}

void stock_clear(struct stock *s)
{
	g_clear_pointer(&s->runs, g_array_unref);
}

uint64_t stock_first(const struct stock *s)
{
	return run_at(s, 0)->first;
}

uint64_t stock_last(const struct stock *s)
{
	return run_at(s, s->runs->len - 1)->last;
}

static void note_stored(struct stock *s, uint64_t number)
{
	s->next_stored = MAX(s->next_stored, number + 1);
	s->next_slot = MAX(s->next_slot, number + 1);
}

static void append_number(struct stock *s, uint64_t number)
{
	if (s->n_slots && stock_last(s) + 1 == number)
		run_at(s, s->runs->len - 1)->last = number;
	else
		g_array_append_vals(s->runs, &(struct stock_run){number, number}, 1);
	s->n_slots++;
	note_stored(s, number);
}

struct listing {
	struct stock *stock;
	GArray *numbers;
};

static void list_entry(int dir_fd, const char *name, void *context)
{
	struct listing *l = context;
	uint64_t number;
	if (layout_parse_slot_name(name, &number)) {
		g_array_append_val(l->numbers, number);
	} else if (layout_parse_mark_name(name, &number)) {
		l->stock->has_mark = true;
		l->stock->mark = MAX(l->stock->mark, number);
		note_stored(l->stock, number);
	} else if (folder_is_temporary(name)) {
		unlinkat(dir_fd, name, 0);
	}
}

int stock_take(struct stock *s, int dir_fd)
{
	g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	int r = folder_list(dir_fd, list_entry, &(struct listing){s, numbers});
	if (r < 0)
		return r;
	folder_sort_numbers(numbers);
	for (guint i = 0; i < numbers->len; i++)
		append_number(s, g_array_index(numbers, uint64_t, i));
	s->n_unmeasured = s->n_slots;
	s->measured_from = s->next_stored;
	return 0;
}

void stock_measure(struct stock *s, int dir_fd, uint64_t max_files)
{
	guint index = s->runs->len - 1;
	for (; max_files && s->n_unmeasured; max_files--, s->n_unmeasured--) {
		while (run_at(s, index)->first >= s->measured_from)
			index--;
		s->measured_from = MIN(s->measured_from - 1, run_at(s, index)->last);
		g_autofree char *name = layout_slot_name(s->measured_from);
		s->measured_bytes += folder_file_bytes(dir_fd, name);
	}
}

uint64_t stock_estimated_bytes(const struct stock *s)
{
	uint64_t n_measured = s->n_slots - s->n_unmeasured;
	return n_measured ? s->measured_bytes + s->measured_bytes / n_measured * s->n_unmeasured
			  : 0;
}

int stock_add(struct stock *s, int dir_fd, uint64_t number, GBytes *file)
{
	if (number < s->next_stored)
		return -EEXIST;
	g_autofree char *name = layout_slot_name(number);
	int r = file_write_atomic(dir_fd, name, g_bytes_get_data(file, NULL),
				  g_bytes_get_size(file), false);
	if (r < 0)
		return r;
	append_number(s, number);
	s->measured_bytes += folder_file_bytes(dir_fd, name);
	return 0;
}

/* The slot's own label dates it, since copying or restoring a folder changes the files' times.
 * Those serve for a slot that cannot be read; one that is gone is as old as can be. */
void stock_date_oldest(struct stock *s, int dir_fd)
{
	g_autofree char *name = layout_slot_name(stock_first(s));
	auto_free(pack) p = NULL;
	struct stat st;
	uint64_t end_ns = 0;
	if (folder_read_slot(dir_fd, stock_first(s), &p) == 0)
		end_ns = (uint64_t)pack_summary(p, 0)->start_wall_ns +
			 pack_summary(p, 0)->duration_ns;
	else if (fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) == 0)
		end_ns = (uint64_t)st.st_mtime * NSEC_PER_SEC;
	s->oldest_end_wall_ns = (int64_t)end_ns;
	s->knows_oldest_end = true;
}

/* The count is in the file's name, so it needs no free block, and a full disk can still be
 * emptied. */
static int keep_count(struct stock *s, int dir_fd)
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

static void forget_oldest(struct stock *s, uint64_t bytes)
{
	if (run_at(s, 0)->first++ == run_at(s, 0)->last)
		g_array_remove_index(s->runs, 0);
	s->n_slots--;
	s->knows_oldest_end = false;
	if (s->n_unmeasured)
		s->n_unmeasured--;
	else
		s->measured_bytes -= s->n_slots ? MIN(bytes, s->measured_bytes) : s->measured_bytes;
}

int stock_remove_oldest(struct stock *s, int dir_fd, uint64_t *ret_freed_bytes)
{
	int r = s->n_slots == 1 ? keep_count(s, dir_fd) : 0;
	if (r < 0)
		return r;

	g_autofree char *name = layout_slot_name(stock_first(s));
	uint64_t bytes = folder_file_bytes(dir_fd, name);
	r = unlinkat(dir_fd, name, 0) < 0 ? -errno : 0;
	if (r == 0) {
		forget_oldest(s, bytes);
		*ret_freed_bytes = bytes;
		return 0;
	}
	/* One file that is gone, immutable or a folder must not shield all that are newer. */
	if (r != -ENOENT && r != -EPERM && r != -EISDIR)
		return r;
	if (r != -ENOENT)
		log_warning("retention cannot remove %s and passes it over: %s", name,
			    g_strerror(-r));
	/* Its size is no longer known, and an average keeps the total from drifting upwards. */
	forget_oldest(s, s->measured_bytes / s->n_slots);
	*ret_freed_bytes = 0;
	return 0;
}

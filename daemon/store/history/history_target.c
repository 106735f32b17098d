/* The bookkeeping of one target: how much disk space its files take, and how old they are. */
#include <fcntl.h>
#include <sys/stat.h>

#include "store/folder/folder.h"
#include "store/history/history_state.h"

#define REST_NS (5 * NSEC_PER_SEC)

/* Adds the run's slots to `inside` or `outside`, by whether they are in the set `slots`. Returns
 * the run's size in proportion to the slots inside. That is a fair price for a pin, since retention
 * eventually cuts a pack down to its pinned slots. */
static uint64_t share_of_run(const struct inventory_run *run, const GArray *slots, GArray *inside,
			     GArray *outside)
{
	struct slot_range rest = run->slots, part;
	uint64_t n_slots = 0;
	for (; ranges_find(slots, rest, &part); rest.first = part.last + 1) {
		if (part.first > rest.first)
			ranges_add(outside, (struct slot_range){rest.first, part.first - 1});
		ranges_add(inside, part);
		n_slots += range_length(part);
	}
	if (rest.first <= rest.last)
		ranges_add(outside, rest);
	return (uint64_t)((double)run->bytes * (double)n_slots / (double)range_length(run->slots));
}

/* Divides the stored slots into those that are in the set and those that are not. Returns the size
 * of the former. */
static uint64_t divide(const struct inventory *inventory, const GArray *slots, GArray *inside,
		       GArray *outside)
{
	uint64_t bytes = 0;
	for (guint i = 0; i < inventory->runs->len; i++)
		bytes += share_of_run(inventory_run(inventory, i), slots, inside, outside);
	return bytes;
}

uint64_t history_cost(const struct history_target *t, const GArray *slots)
{
	g_autoptr(GArray) inside = ranges_new();
	g_autoptr(GArray) outside = ranges_new();
	uint64_t bytes = divide(&t->inventory, slots, inside, outside);
	return bytes + symbol_uses_bytes(t->symbols, inside);
}

uint64_t history_cost_from(const struct history_target *t, uint64_t first_slot)
{
	g_autoptr(GArray) slots = ranges_new();
	struct slot_range rest = {ranges_skip(t->pinned_slots, first_slot), INT64_MAX}, pinned;
	for (; ranges_find(t->pinned_slots, rest, &pinned); rest.first = pinned.last + 1)
		ranges_add(slots, (struct slot_range){rest.first, pinned.first - 1});
	if (rest.first <= rest.last)
		ranges_add(slots, rest);
	return history_cost(t, slots);
}

/* Returns the size of the symbol files that the middle slot of the history uses. They stay until at
 * least half of the history is gone, so removing old slots does not free their space. */
static uint64_t lasting_bytes(const struct history_target *t, const GArray *unpinned)
{
	if (!unpinned->len)
		return 0;
	uint64_t first = g_array_index(unpinned, struct slot_range, 0).first;
	uint64_t last = g_array_index(unpinned, struct slot_range, unpinned->len - 1).last;
	uint64_t middle = last - (last - first) / 2;
	struct slot_range found = {last, last};
	ranges_find(unpinned, (struct slot_range){middle, last}, &found);
	g_autoptr(GArray) slot = ranges_new();
	ranges_add(slot, (struct slot_range){found.first, found.first});
	return symbol_uses_bytes(t->symbols, slot);
}

void history_recount(struct history_target *t)
{
	uint64_t bytes = 0, n_measured = 0, n_unmeasured = 0;
	for (guint i = 0; i < t->inventory.runs->len; i++) {
		const struct inventory_run *run = inventory_run(&t->inventory, i);
		bytes += run->bytes;
		*(run->measured ? &n_measured : &n_unmeasured) += range_length(run->slots);
	}

	g_clear_pointer(&t->pinned_slots, g_array_unref);
	t->pinned_slots = pins_slots(t->pins);
	g_autoptr(GArray) pinned = ranges_new();
	g_autoptr(GArray) unpinned = ranges_new();
	uint64_t pinned_bytes = divide(&t->inventory, t->pinned_slots, pinned, unpinned);
	struct symbol_totals symbols = symbol_uses_sort_out(t->symbols, unpinned, pinned);
	t->usage = (struct history_usage){
		.disk_bytes = bytes + bytes / MAX(n_measured, 1) * n_unmeasured + symbols.all_bytes,
		.unused_bytes = symbols.unused_bytes,
		.needed_bytes = bytes + symbols.all_bytes - symbols.unused_bytes,
		.unpinned_bytes = bytes - pinned_bytes + symbols.unpinned_bytes,
		.pinned_bytes = pinned_bytes + symbols.pinned_bytes,
		.lasting_bytes = lasting_bytes(t, unpinned),
		.n_unmeasured = n_unmeasured,
		.n_unused_symbols = symbols.n_unused,
	};
}

/* Returns when the file's last slot ended. The time comes from the slot's summary, because copying
 * or restoring a folder changes modification times. The modification time is used only if the file
 * cannot be read. A missing file counts as very old. */
static int64_t read_end_wall_ns(int dir_fd, const struct slot_file *file)
{
	auto_free(pack) p = NULL;
	if (folder_read_pack(dir_fd, file, &p) == 0)
		return slot_summary_end_ns(pack_summary(p, pack_n_slots(p) - 1));
	g_autofree char *name = layout_file_name(file);
	struct stat st;
	if (fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	return (int64_t)((uint64_t)st.st_mtime * NSEC_PER_SEC);
}

bool history_date(const struct history *h, struct history_target *t, struct history_cursor *cursor,
		  const struct slot_file *file)
{
	if (!cursor->dated || cursor->file.slots.last != file->slots.last) {
		auto_close int fd = history_open_target(h, t);
		if (fd < 0)
			return false;
		cursor->end_wall_ns = read_end_wall_ns(fd, file);
	}
	cursor->dated = true;
	cursor->file = *file;
	cursor->end_ns = dates_steady_ns(t->dates, file->slots.last, cursor->end_wall_ns);
	return true;
}

/* After a power cut, the newest slot shows how long the previous boot went on after the dates were
 * last saved. Without this, a clock that restarts within that period would be taken as correct. */
static void find_end_of_boot(const struct history *h, struct history_target *t)
{
	const GArray *runs = t->inventory.runs;
	struct history_cursor newest = {0};
	struct slot_file file;
	if (!runs->len ||
	    !inventory_find(&t->inventory, inventory_run(&t->inventory, runs->len - 1)->slots.last,
			    &file) ||
	    !history_date(h, t, &newest, &file))
		return;
	int64_t *end_ns = &t->dates->now.steady_ns;
	if (!history_is_older(*end_ns, newest.end_ns, 2 * HISTORY_SAVE_DATES_NS))
		*end_ns = MAX(*end_ns, newest.end_ns);
}

int history_keep_dates(const struct history *h, struct history_target *t, uint64_t max_age_ns)
{
	if (!*h->now.boot_id || !t->has_folder)
		return 0;
	if (t->dates->stretches->len && !g_str_equal(t->dates->now.boot_id, h->now.boot_id))
		find_end_of_boot(h, t);
	struct dates *d = t->dates;
	bool has_slots = t->inventory.runs->len > 0;
	dates_set_time(d, &h->now, t->inventory.next_stored);
	if (!d->stretches->len && has_slots)
		dates_adopt(d, h->seen_wall_ns, t->inventory.next_stored);
	if (!d->changed &&
	    !(has_slots && history_is_older(d->saved_ns, d->now.steady_ns, max_age_ns)))
		return 0;
	auto_close int fd = history_open_target(h, t);
	return fd == -ENOENT ? 0 : fd < 0 ? fd : dates_save(t->dates, fd);
}

int history_set_time(struct history *h, const struct clock_reading *now)
{
	int result = 0;
	h->now = *now;
	for (guint i = 0; i < h->targets->len; i++) {
		int r = history_keep_dates(h, h->targets->pdata[i], HISTORY_SAVE_DATES_NS);
		result = result ?: r;
	}
	return result;
}

void history_back_off(struct history_target *t, int64_t now_ns)
{
	if (!t->is_backing_off)
		t->failed_ns = now_ns;
	t->is_backing_off = true;
}

void history_end_backoff(const struct history *h, struct history_target *t, int64_t now_ns)
{
	if (t->inventory.stale)
		history_back_off(t, now_ns);
	if (!t->is_backing_off || !history_is_older(t->failed_ns, now_ns, REST_NS))
		return;
	t->is_backing_off = false;
	t->oldest.from = 0;
	auto_close int fd = t->inventory.stale ? history_open_target(h, t) : -1;
	if (fd >= 0 && inventory_take(&t->inventory, fd) == 0)
		history_recount(t);
}

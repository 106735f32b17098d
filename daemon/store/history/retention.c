/* Decides which slots are removed. The same rules serve a target's own limits and the limits over
 * all targets. Each step removes one target's oldest file, or cuts it down to its pinned slots.
 *
 * - Files older than max_age are removed first.
 * - When space is needed, the target that uses the most loses a file. Removing the oldest file
 *   overall would let one busy target push out the history of all the others. This way, no target
 *   loses a slot while it is below an equal share.
 * - A lack of free space never shrinks the history below min_bytes. Whatever filled the disk would
 *   take that space too, and the history of that hour is what the administrator will want to see.
 *
 * Only measured bytes count, so nothing is ever removed because of an estimate. */
#include <sys/statvfs.h>

#include "store/folder/folder.h"
#include "store/history/history_state.h"
#include "store/pack/pack_builder.h"

#define BLOCK_BYTES 4096

struct round {
	struct history *history;
	int64_t now_ns;
	uint64_t free_bytes, volume_bytes;
	unsigned n_removed;
	int result; /* The first error. Retention continues for the other targets. */
};

/* Targets, and the limits that they share. */
struct scope {
	struct history_target **targets;
	size_t n_targets;
	const struct history_limits *limits;
};

static void note_result(struct round *round, int result)
{
	round->result = round->result ?: result;
}

static uint64_t wanted_free_bytes(const struct round *round, const struct history_limits *limits)
{
	return MAX(limits->min_free_bytes,
		   (uint64_t)(limits->min_free_share * (double)round->volume_bytes));
}

static struct scope all_targets(const struct history *h)
{
	return (struct scope){(struct history_target **)h->targets->pdata, h->targets->len,
			      &h->limits};
}

static uint64_t unpinned_bytes(const struct scope *scope)
{
	uint64_t bytes = 0;
	for (size_t i = 0; i < scope->n_targets; i++)
		bytes += scope->targets[i]->usage.unpinned_bytes;
	return bytes;
}

/* Points t->oldest at the first file that has a slot which is not pinned. */
static bool find_oldest(const struct round *round, struct history_target *t)
{
	struct slot_file file;
	for (uint64_t from = t->oldest.from;
	     !t->stuck && inventory_find(&t->inventory, from, &file);) {
		from = ranges_skip(t->pinned_slots, file.slots.first);
		if (from <= file.slots.last)
			return history_date(round->history, t, &t->oldest, &file);
	}
	return false;
}

/* Returns the target that has the oldest file past max_age, or NULL if no file is that old. */
static struct history_target *find_expired(const struct round *round, const struct scope *scope)
{
	uint64_t max_age_ns = scope->limits->max_age_ns;
	struct history_target *chosen = NULL;
	for (size_t i = 0; i < scope->n_targets && max_age_ns; i++) {
		struct history_target *t = scope->targets[i];
		if (find_oldest(round, t) &&
		    history_is_older(t->oldest.end_ns, round->now_ns, max_age_ns) &&
		    (!chosen || t->oldest.end_ns < chosen->oldest.end_ns))
			chosen = t;
	}
	return chosen;
}

/* Returns the size by which targets are compared. It leaves out the symbol files that would stay
 * anyway, or a program with a large symbol file would lose all its slots and free little space. */
static uint64_t share_bytes(const struct history_target *t)
{
	return t->usage.unpinned_bytes - t->usage.lasting_bytes;
}

/* Returns the target that loses a file next when space is needed, or NULL. A target's newest file
 * is spared: removing it would gain little, and nothing would show that the target is being
 * recorded. */
static struct history_target *find_largest(const struct round *round, const struct scope *scope)
{
	struct history_target *chosen = NULL;
	for (size_t i = 0; i < scope->n_targets; i++) {
		struct history_target *t = scope->targets[i];
		struct slot_file newer;
		if ((!chosen || share_bytes(t) > share_bytes(chosen)) && find_oldest(round, t) &&
		    inventory_find(&t->inventory, t->oldest.file.slots.last + 1, &newer))
			chosen = t;
	}
	return chosen;
}

static struct history_target *find_over_limit(const struct round *round, const struct scope *scope)
{
	uint64_t max_bytes = scope->limits->max_bytes;
	struct history_target *t = find_expired(round, scope);
	return !t && max_bytes && unpinned_bytes(scope) > max_bytes ? find_largest(round, scope)
								    : t;
}

static struct history_target *find_for_free_space(const struct round *round,
						  const struct scope *scope)
{
	if (round->free_bytes >= wanted_free_bytes(round, scope->limits))
		return NULL;
	uint64_t bytes = unpinned_bytes(scope), min_bytes = round->history->limits.min_bytes;
	struct history_target *t = bytes > min_bytes ? find_largest(round, scope) : NULL;
	if (!t)
		return NULL;
	uint64_t left_bytes = bytes - t->usage.unpinned_bytes +
			      history_cost_from(t, t->oldest.file.slots.last + 1);
	return left_bytes >= min_bytes ? t : NULL;
}

static void inventory_pack_clear(void *pack)
{
	g_bytes_unref(((struct inventory_pack *)pack)->bytes);
}

/* Replaces a pack by smaller packs that hold only its pinned slots. */
static int cut_down(struct history_target *t, int dir_fd, const struct slot_file *file)
{
	auto_free(pack) whole = NULL;
	int r = folder_read_pack(dir_fd, file, &whole);
	if (r < 0)
		return r == -ENOENT ? inventory_replace(&t->inventory, dir_fd, file->slots, NULL, 0)
				    : r;

	auto_free(pack_builder) builder = pack_builder_new();
	g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct inventory_pack));
	g_array_set_clear_func(parts, inventory_pack_clear);
	struct slot_range rest = file->slots;
	for (struct inventory_pack part; ranges_find(t->pinned_slots, rest, &part.slots);
	     rest.first = part.slots.last + 1) {
		r = pack_builder_add_from(builder, whole, part.slots);
		if (r < 0)
			return r;
		part.bytes = pack_builder_finish(builder, pack_label(whole));
		g_array_append_val(parts, part);
	}
	return inventory_replace(&t->inventory, dir_fd, file->slots,
				 (struct inventory_pack *)parts->data, parts->len);
}

/* Removes the file at t->oldest, except for its pinned slots. Returns the number of slots
 * removed. */
static uint64_t remove_oldest(struct round *round, struct history_target *t)
{
	struct slot_file file = t->oldest.file;
	uint64_t n_slots = inventory_count(&t->inventory, file.slots);
	auto_close int fd = history_open_target(round->history, t);
	if (fd >= 0 && ranges_find(t->pinned_slots, file.slots, NULL)) {
		/* If the pack cannot be cut down, keep it whole for now and remove newer files
		 * instead. */
		if (t->is_backing_off || cut_down(t, fd, &file) < 0) {
			history_back_off(t, round->now_ns);
			t->oldest.from = file.slots.last + 1;
		}
	} else {
		int r = fd < 0 ? fd : inventory_replace(&t->inventory, fd, file.slots, NULL, 0);
		t->stuck = r < 0;
		note_result(round, r == -ENOENT ? 0 : r);
	}

	uint64_t before_bytes = t->usage.needed_bytes;
	history_recount(t);
	round->free_bytes += before_bytes - MIN(before_bytes, t->usage.needed_bytes);
	round->n_removed++;
	return n_slots - inventory_count(&t->inventory, file.slots);
}

static void enforce(struct round *round, const struct scope *scope)
{
	struct history_target *t;
	while (round->n_removed < HISTORY_BATCH && (t = find_over_limit(round, scope)))
		remove_oldest(round, t);
	struct history_room *room = &round->history->room;
	while (round->n_removed < HISTORY_BATCH && (t = find_for_free_space(round, scope)))
		room->n_slots_removed += remove_oldest(round, t);
	room->wanted_bytes = MAX(room->wanted_bytes, wanted_free_bytes(round, scope->limits));
}

/* Retention stops at min_bytes, so without this a history of that size on a full disk could never
 * store another slot. */
bool history_make_room(struct history *h, uint64_t slot_bytes)
{
	struct round round = {.history = h, .now_ns = h->now.steady_ns};
	struct scope all = all_targets(h);
	if ((!h->limits.min_free_bytes && h->limits.min_free_share == 0) ||
	    unpinned_bytes(&all) + slot_bytes + BLOCK_BYTES <= h->limits.min_bytes)
		return false;
	struct history_target *t = find_largest(&round, &all);
	uint64_t n_slots = t ? remove_oldest(&round, t) : 0;
	h->room.n_slots_removed += n_slots;
	return n_slots > 0;
}

/* Does one batch of the work that startup left undone: measuring files, and finding out which
 * symbol files the slots use. */
static void survey(struct history *h)
{
	uint64_t n_files = 0, n_slots = 0;
	for (guint i = 0; i < h->targets->len && MAX(n_files, n_slots) < HISTORY_BATCH; i++) {
		struct history_target *t = h->targets->pdata[i];
		bool complete = symbol_uses_complete(t->symbols);
		auto_close int fd =
			t->usage.n_unmeasured || !complete ? history_open_target(h, t) : -1;
		if (fd < 0)
			continue;
		n_files += inventory_measure(&t->inventory, fd, (struct slot_range){0, INT64_MAX},
					     HISTORY_BATCH - n_files);
		if (!complete)
			n_slots += symbol_uses_catch_up(t->symbols, fd, &t->inventory,
							HISTORY_BATCH - n_slots);
		history_recount(t);
	}
}

int history_apply_retention(struct history *h, int64_t now_ns)
{
	struct statvfs volume;
	if (fstatvfs(h->root_fd, &volume) < 0)
		return -errno;
	struct round round = {
		.history = h,
		.now_ns = now_ns,
		/* Some file systems, such as a tmpfs without a size limit, report no blocks at
		 * all. */
		.free_bytes = volume.f_blocks ? volume.f_bavail * volume.f_frsize : INT64_MAX,
		.volume_bytes = volume.f_blocks * volume.f_frsize,
	};
	h->room.wanted_bytes = 0;
	struct scope all = all_targets(h);
	for (size_t i = 0; i < all.n_targets; i++) {
		all.targets[i]->stuck = false;
		history_end_backoff(h, all.targets[i], now_ns);
	}

	survey(h);
	/* Unused symbol files are about to be removed. Count their space as free, so that no slot
	 * is removed in their place. */
	for (size_t i = 0; i < all.n_targets; i++)
		round.free_bytes += all.targets[i]->usage.unused_bytes;
	note_result(&round, history_limit_pins(h));
	for (size_t i = 0; i < all.n_targets; i++)
		enforce(&round, &(struct scope){&all.targets[i], 1, &all.targets[i]->limits});
	enforce(&round, &all);
	h->room.free_bytes = MIN(round.free_bytes, (uint64_t)INT64_MAX);
	return round.result;
}

struct history_room history_room(const struct history *h)
{
	return h->room;
}

/* Decides which slots go. One rule serves a target's own limits and those over all targets: while
 * a limit is broken, the oldest file among the targets that it covers is removed, or cut down to
 * its pinned slots. Only measured bytes count, so nothing is ever removed on an estimate. */
#include <sys/statvfs.h>

#include "store/folder.h"
#include "store/history_state.h"
#include "store/pack_builder.h"

struct round {
	struct history *history;
	int64_t now_wall_ns;
	uint64_t free_bytes, volume_bytes;
	unsigned n_removed;
	int result; /* The first failure. The other targets go on. */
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

static bool needs_room(const struct round *round, const struct scope *scope)
{
	const struct history_limits *limits = scope->limits;
	if (round->free_bytes < limits->min_free_bytes ||
	    (double)round->free_bytes < limits->min_free_share * (double)round->volume_bytes)
		return true;

	uint64_t bytes = 0;
	for (size_t i = 0; i < scope->n_targets; i++)
		bytes += scope->targets[i]->usage.unpinned_bytes;
	return limits->max_bytes && bytes > limits->max_bytes;
}

/* Points t->oldest at the first file that has a slot which is not pinned. */
static bool find_oldest(const struct round *round, struct history_target *t)
{
	struct slot_file file;
	for (uint64_t from = t->oldest.from; !t->stuck && stock_find(&t->stock, from, &file);) {
		from = ranges_skip(t->pinned_slots, file.slots.first);
		if (from <= file.slots.last)
			return history_date(round->history, t, &t->oldest, &file);
	}
	return false;
}

/* The target whose oldest file is the next to go, or NULL. Want of room spares a target's newest
 * file: that would gain little, and nothing would show that the target is being recorded. */
static struct history_target *choose(struct round *round, const struct scope *scope)
{
	bool crowded = needs_room(round, scope);
	uint64_t max_age_ns = scope->limits->max_age_ns;
	if (!crowded && !max_age_ns)
		return NULL;

	struct history_target *chosen = NULL;
	for (size_t i = 0; i < scope->n_targets; i++) {
		struct history_target *t = scope->targets[i];
		if (!find_oldest(round, t))
			continue;
		int64_t end_ns = t->oldest.end_wall_ns;
		struct slot_file newer;
		bool may_go =
			(crowded && stock_find(&t->stock, t->oldest.file.slots.last + 1, &newer)) ||
			(max_age_ns && history_is_older(end_ns, round->now_wall_ns, max_age_ns));
		if (may_go && (!chosen || end_ns < chosen->oldest.end_wall_ns))
			chosen = t;
	}
	return chosen;
}

static void stock_pack_clear(void *pack)
{
	g_bytes_unref(((struct stock_pack *)pack)->bytes);
}

static int cut_down(struct history_target *t, int dir_fd, const struct slot_file *file)
{
	auto_free(pack) whole = NULL;
	int r = folder_read_pack(dir_fd, file, &whole);
	if (r < 0)
		return r == -ENOENT ? stock_replace(&t->stock, dir_fd, file->slots, NULL, 0) : r;

	auto_free(pack_builder) builder = pack_builder_new();
	g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct stock_pack));
	g_array_set_clear_func(parts, stock_pack_clear);
	struct slot_range rest = file->slots;
	for (struct stock_pack part; ranges_find(t->pinned_slots, rest, &part.slots);
	     rest.first = part.slots.last + 1) {
		r = pack_builder_add_from(builder, whole, part.slots);
		if (r < 0)
			return r;
		part.bytes = pack_builder_finish(builder, pack_label(whole));
		g_array_append_val(parts, part);
	}
	return stock_replace(&t->stock, dir_fd, file->slots, (struct stock_pack *)parts->data,
			     parts->len);
}

static void remove_oldest(struct round *round, struct history_target *t)
{
	struct slot_file file = t->oldest.file;
	auto_close int fd = history_open_target(round->history, t);
	if (fd >= 0 && ranges_find(t->pinned_slots, file.slots, NULL)) {
		/* A pack that cannot be cut stays whole for now, and newer files go instead. */
		if (t->resting || cut_down(t, fd, &file) < 0) {
			history_rest(t, round->now_wall_ns);
			t->oldest.from = file.slots.last + 1;
		}
	} else {
		int r = fd < 0 ? fd : stock_replace(&t->stock, fd, file.slots, NULL, 0);
		t->stuck = r < 0;
		note_result(round, r == -ENOENT ? 0 : r);
	}

	uint64_t before_bytes = t->usage.needed_bytes;
	history_recount(t);
	round->free_bytes += before_bytes - MIN(before_bytes, t->usage.needed_bytes);
	round->n_removed++;
}

static void enforce(struct round *round, const struct scope *scope)
{
	struct history_target *t;
	while (round->n_removed < HISTORY_BATCH && (t = choose(round, scope)))
		remove_oldest(round, t);
}

/* Goes on with what the start left undone. */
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
		n_files += stock_measure(&t->stock, fd, (struct slot_range){0, INT64_MAX},
					 HISTORY_BATCH - n_files);
		if (!complete)
			n_slots += symbol_uses_catch_up(t->symbols, fd, &t->stock,
							HISTORY_BATCH - n_slots);
		history_recount(t);
	}
}

int history_apply_retention(struct history *h, int64_t now_wall_ns)
{
	struct statvfs volume;
	if (fstatvfs(h->root_fd, &volume) < 0)
		return -errno;
	struct round round = {
		.history = h,
		.now_wall_ns = now_wall_ns,
		/* A tmpfs with no size, for one, reports no blocks at all. */
		.free_bytes = volume.f_blocks ? volume.f_bavail * volume.f_frsize : INT64_MAX,
		.volume_bytes = volume.f_blocks * volume.f_frsize,
	};
	struct scope all = {(struct history_target **)h->targets->pdata, h->targets->len,
			    &h->limits};
	for (size_t i = 0; i < all.n_targets; i++) {
		all.targets[i]->stuck = false;
		history_wake(h, all.targets[i], now_wall_ns);
	}

	survey(h);
	note_result(&round, history_limit_pins(h));
	for (size_t i = 0; i < all.n_targets; i++)
		enforce(&round, &(struct scope){&all.targets[i], 1, &all.targets[i]->limits});
	enforce(&round, &all);
	return round.result;
}

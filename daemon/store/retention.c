/* Decides which slots go. One rule serves a target's own limits and those over all targets: while
 * a limit is broken, the oldest slot among the targets that it covers is removed. Only measured
 * bytes count, so nothing is ever removed on an estimate. */
#include <sys/statvfs.h>

#include "store/history_state.h"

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

static void fail(struct round *round, struct history_target *t, int error)
{
	t->stuck = true;
	if (round->result == 0)
		round->result = error;
}

/* Negative if the target is to be passed over. */
static int open_target(struct round *round, struct history_target *t)
{
	int fd = history_open_target(round->history, t);
	if (fd == -ENOENT) {
		/* Someone has deleted the folder. A recording goes on counting. */
		uint64_t next_slot = t->stock.next_slot;
		history_forget_folder(t);
		t->stock.next_slot = next_slot;
	} else if (fd < 0) {
		fail(round, t, fd);
	}
	return fd;
}

static bool needs_room(const struct round *round, const struct scope *scope)
{
	const struct history_limits *limits = scope->limits;
	if (round->free_bytes < limits->min_free_bytes ||
	    (double)round->free_bytes < limits->min_free_share * (double)round->volume_bytes)
		return true;

	uint64_t bytes = 0;
	for (size_t i = 0; i < scope->n_targets; i++)
		bytes += scope->targets[i]->stock.measured_bytes + scope->targets[i]->symbols_bytes;
	return limits->max_bytes && bytes > limits->max_bytes;
}

static bool date_oldest(struct round *round, struct history_target *t)
{
	if (t->stock.knows_oldest_end)
		return true;
	auto_close int fd = open_target(round, t);
	if (fd >= 0)
		stock_date_oldest(&t->stock, fd);
	return fd >= 0;
}

static bool has_expired(const struct round *round, int64_t end_wall_ns, uint64_t max_age_ns)
{
	return max_age_ns && end_wall_ns < round->now_wall_ns &&
	       (uint64_t)round->now_wall_ns - (uint64_t)end_wall_ns > max_age_ns;
}

/* The target whose oldest slot is the next to go, or NULL. Want of room spares a target's newest
 * slot: that would gain little, and nothing would show that the target is being recorded. */
static struct history_target *choose(struct round *round, const struct scope *scope)
{
	bool crowded = needs_room(round, scope);
	if (!crowded && !scope->limits->max_age_ns)
		return NULL;

	struct history_target *chosen = NULL;
	for (size_t i = 0; i < scope->n_targets; i++) {
		struct history_target *t = scope->targets[i];
		if (t->stuck || !t->stock.n_slots || !date_oldest(round, t))
			continue;
		int64_t end_ns = t->stock.oldest_end_wall_ns;
		bool may_go = (crowded && t->stock.n_slots > 1) ||
			      has_expired(round, end_ns, scope->limits->max_age_ns);
		if (may_go && (!chosen || end_ns < chosen->stock.oldest_end_wall_ns))
			chosen = t;
	}
	return chosen;
}

static void remove_oldest(struct round *round, struct history_target *t)
{
	auto_close int fd = open_target(round, t);
	if (fd < 0)
		return;
	uint64_t freed_bytes, symbols_bytes = t->symbols_bytes;
	int r = stock_remove_oldest(&t->stock, fd, &freed_bytes);
	if (r < 0) {
		fail(round, t, r);
		return;
	}
	history_sweep_symbols(round->history, t, fd);
	round->free_bytes += freed_bytes + symbols_bytes - MIN(symbols_bytes, t->symbols_bytes);
	round->n_removed++;
}

static void enforce(struct round *round, const struct scope *scope)
{
	struct history_target *t;
	while (round->n_removed < HISTORY_BATCH && (t = choose(round, scope)))
		remove_oldest(round, t);
}

static void measure_more(struct round *round, const struct scope *all)
{
	for (size_t i = 0; i < all->n_targets; i++) {
		struct history_target *t = all->targets[i];
		auto_close int fd = t->stock.n_unmeasured ? open_target(round, t) : -1;
		if (fd >= 0) {
			stock_measure(&t->stock, fd, HISTORY_BATCH);
			return;
		}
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
	for (size_t i = 0; i < all.n_targets; i++)
		all.targets[i]->stuck = false;

	measure_more(&round, &all);
	for (size_t i = 0; i < all.n_targets; i++)
		enforce(&round, &(struct scope){&all.targets[i], 1, &all.targets[i]->limits});
	enforce(&round, &all);
	return round.result;
}

/* Adds and removes pins, and keeps them within their budget.
 *
 * A manual pin stays until the user unpins it, so it is refused if it does not fit. An incident is
 * accepted regardless of the budget, and old incidents are dropped to make room. They are taken
 * from the target that has the most, so that one target's crash loop does not evict the few
 * incidents of another. */
#include "base/log.h"
#include "store/history/history_state.h"

static struct pin *pin_at(const struct history_target *t, guint index)
{
	return t->pins->pdata[index];
}

static int open_named(struct history *h, const char *target, struct history_target **ret)
{
	*ret = g_hash_table_lookup(h->by_name, target);
	return *ret ? history_open_target(h, *ret) : -ENOENT;
}

static struct pin *oldest_incident(const struct history_target *t)
{
	for (guint i = 0; i < t->pins->len; i++)
		if (!pin_is_manual(pin_at(t, i)))
			return pin_at(t, i);
	return NULL;
}

static unsigned count_incidents(const struct history_target *t)
{
	unsigned n = 0;
	for (guint i = 0; i < t->pins->len; i++)
		n += !pin_is_manual(pin_at(t, i));
	return n;
}

static int64_t oldest_incident_ns(const struct history_target *t)
{
	const struct pin *pin = oldest_incident(t);
	return dates_steady_ns(t->dates, pin->slot, pin->time_ns);
}

/* Returns whether `t` should lose an incident before `other` does. Both must have incidents. */
static bool gives_first(const struct history_target *t, const struct history_target *other)
{
	unsigned n = count_incidents(t), n_other = count_incidents(other);
	return n != n_other ? n > n_other : oldest_incident_ns(t) < oldest_incident_ns(other);
}

static int drop_incident(struct history_target *t, int dir_fd, struct pin *pin, const char *why)
{
	g_autofree char *name = layout_pin_name(pin->slots, pin->cause);
	int r = pins_remove(t->pins, dir_fd, pin);
	if (r == 0)
		log_info("The oldest incident of %s, %s, is no longer kept: %s.", t->name, name,
			 why);
	history_recount(t);
	return r;
}

static int make_room_for_one(struct history_target *t, int dir_fd)
{
	if (t->pins->len < HISTORY_MAX_PINS)
		return 0;
	struct pin *oldest = oldest_incident(t);
	return oldest ? drop_incident(t, dir_fd, oldest, "the target has too many pins") : -E2BIG;
}

int history_limit_pins(struct history *h)
{
	for (;;) {
		uint64_t bytes = 0;
		for (guint i = 0; i < h->targets->len; i++)
			bytes +=
				((struct history_target *)h->targets->pdata[i])->usage.pinned_bytes;
		if (!h->limits.max_pinned_bytes || bytes <= h->limits.max_pinned_bytes)
			return 0;
		struct history_target *owner = NULL;
		for (guint i = 0; i < h->targets->len; i++) {
			struct history_target *t = h->targets->pdata[i];
			if (oldest_incident(t) && (!owner || gives_first(t, owner)))
				owner = t;
		}
		if (!owner)
			return 0;
		auto_close int fd = history_open_target(h, owner);
		int r = fd < 0 ? fd
			       : drop_incident(owner, fd, oldest_incident(owner),
					       "the pins exceed max_pinned");
		if (r < 0 && fd != -ENOENT)
			return r;
	}
}

/* Returns the size that the manual pins of all targets would have if `owner` got the pin
 * `added`. */
static uint64_t manual_cost(const struct history *h, const struct history_target *owner,
			    const struct pin *added)
{
	uint64_t bytes = 0;
	for (guint i = 0; i < h->targets->len; i++) {
		const struct history_target *t = h->targets->pdata[i];
		g_autoptr(GArray) slots = ranges_new();
		bool pending = t == owner;
		for (guint n = 0; n <= t->pins->len; n++) {
			const struct pin *pin = n < t->pins->len ? pin_at(t, n) : NULL;
			if (pending && (!pin || pin->slots.first >= added->slots.first)) {
				ranges_add(slots, added->slots);
				pending = false;
			}
			if (pin && pin_is_manual(pin))
				ranges_add(slots, pin->slots);
		}
		bytes += slots->len ? history_cost(t, slots) : 0;
	}
	return bytes;
}

/* Narrows the range to the slots that are stored. Returns false if it has none. */
static bool clip(const struct inventory *inventory, struct slot_range *slots)
{
	guint first = ranges_search(inventory->runs, slots->first);
	guint end = ranges_search(inventory->runs, slots->last);
	end += end < inventory->runs->len &&
	       inventory_run(inventory, end)->slots.first <= slots->last;
	if (first >= end)
		return false;
	*slots = range_common(*slots,
			      (struct slot_range){inventory_run(inventory, first)->slots.first,
						  inventory_run(inventory, end - 1)->slots.last});
	return true;
}

int history_pin(struct history *h, const char *target, struct pin *pin, uint64_t *ret_bytes)
{
	struct history_target *t;
	auto_close int fd = open_named(h, target, &t);
	if (fd < 0)
		return fd;
	if (!clip(&t->inventory, &pin->slots))
		return -ENOENT;
	pin->slot = pin->slots.first;
	inventory_measure(&t->inventory, fd, pin->slots, UINT64_MAX);
	*ret_bytes = manual_cost(h, t, pin);
	bool fits = !h->limits.max_pinned_bytes || *ret_bytes <= h->limits.max_pinned_bytes;
	int r = fits ? make_room_for_one(t, fd) : -EOVERFLOW;
	if (r == 0)
		r = pins_put(t->pins, fd, pin);
	history_recount(t);
	return r;
}

static int unpin_part(struct history_target *t, int dir_fd, struct pin *pin,
		      struct slot_range slots)
{
	struct pin before = *pin, after = *pin;
	before.slots.last = slots.first - 1;
	after.slots.first = slots.last + 1;
	int r = pin->slots.first < slots.first ? pins_put(t->pins, dir_fd, &before) : 0;
	if (r == 0 && pin->slots.last > slots.last)
		r = pins_put(t->pins, dir_fd, &after);
	return r < 0 ? r : pins_remove(t->pins, dir_fd, pin);
}

int history_unpin(struct history *h, const char *target, struct slot_range slots)
{
	struct history_target *t;
	auto_close int fd = open_named(h, target, &t);
	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	g_autoptr(GPtrArray) touched = g_ptr_array_new();
	for (guint i = 0; i < t->pins->len; i++)
		if (range_overlaps(pin_at(t, i)->slots, slots))
			g_ptr_array_add(touched, pin_at(t, i));
	int r = 0;
	for (guint i = 0; i < touched->len && r == 0; i++)
		r = unpin_part(t, fd, touched->pdata[i], slots);
	history_recount(t);
	return r < 0 ? r : (int)touched->len;
}

int history_add_incident(struct history *h, const char *target, const struct pin *incident)
{
	struct history_target *t;
	auto_close int fd = open_named(h, target, &t);
	if (fd < 0)
		return fd;
	for (guint i = 0; i < t->pins->len; i++) {
		struct pin earlier = *pin_at(t, i);
		if (g_str_equal(earlier.cause, incident->cause) && !earlier.error &&
		    range_covers(earlier.slots,
				 (struct slot_range){incident->slot, incident->slot})) {
			earlier.n_events += incident->n_events;
			return pins_put(t->pins, fd, &earlier);
		}
	}
	int r = make_room_for_one(t, fd);
	if (r == 0)
		r = pins_put(t->pins, fd, incident);
	history_recount(t);
	return r < 0 ? r : 1;
}

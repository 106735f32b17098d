/* Adds and removes pins, and keeps them within their budget.
 *
 * A manual pin stays until the user unpins it, so it is refused if it does not fit. An incident is
 * accepted regardless of the budget, and old incidents are dropped to make room. They are taken
 * from the service that has the most, so that one service's trouble does not evict the few
 * incidents of another.
 *
 * A service that crashes over and over would pin every slot of its target, which may be the whole
 * host. So a loop keeps only its first pin, which shows how it began, and its latest few. The
 * events of those in between are counted in the first. */
#include "base/log.h"
#include "store/history/history_state.h"
#include "store/slot/labels.h"

/* Events that are no further apart belong to one loop. Kubernetes restarts a crashing container at
 * least every five minutes. */
#define LOOP_GAP_NS (600 * NSEC_PER_SEC)
#define LOOP_LATEST_PINS 3
/* So many hex digits in a row are an id, and no word. */
#define MIN_ID_DIGITS 8

static struct pin *pin_at(const struct history_target *t, guint index)
{
	return t->pins->pdata[index];
}

static int open_named(struct history *h, const char *target, struct history_target **ret)
{
	*ret = g_hash_table_lookup(h->by_name, target);
	return *ret ? history_open_target(h, *ret) : -ENOENT;
}

/* Returns the name under which an incident competes for room. Services whose names are made up
 * anew for each run, such as sshd@17, session-3.scope or a container without a name, would each
 * have only one incident, and together push out all others. So they count as one. */
static char *rival_name(const struct pin *pin)
{
	const char *labels = pin->labels ?: "";
	g_autofree char *pod = labels_get(labels, LABEL_POD);
	char *image = pod ? NULL : labels_get(labels, LABEL_IMAGE);
	if (image)
		return image;
	GString *name = g_string_new(NULL);
	for (const char *c = pin->service; *c && *c != '@';) {
		size_t n_hex = strspn(c, "0123456789abcdef");
		if (n_hex < MIN_ID_DIGITS && !g_ascii_isdigit(*c))
			g_string_append_c(name, *c);
		c += n_hex < MIN_ID_DIGITS ? 1 : n_hex;
	}
	return g_string_free(name, FALSE);
}

/* The incident that is dropped next: the oldest of the service that has the most. */
struct victim {
	struct history_target *target;
	struct pin *pin; /* NULL if there is no incident. */
	unsigned n_incidents;
	int64_t time_ns;
};

/* Replaces *chosen if one of the target's incidents should go before it. */
static void consider(struct history_target *t, struct victim *chosen)
{
	g_autoptr(GHashTable) rivals =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	for (guint i = 0; i < t->pins->len; i++) {
		struct pin *pin = pin_at(t, i);
		if (pin_is_manual(pin))
			continue;
		g_autofree char *name = rival_name(pin);
		struct victim *v = g_hash_table_lookup(rivals, name);
		if (!v) {
			v = g_new(struct victim, 1);
			*v = (struct victim){t, pin, 0,
					     dates_steady_ns(t->dates, pin->slot, pin->time_ns)};
			g_hash_table_insert(rivals, g_steal_pointer(&name), v);
		}
		v->n_incidents++;
		if (v->n_incidents > chosen->n_incidents ||
		    (v->n_incidents == chosen->n_incidents && v->time_ns < chosen->time_ns))
			*chosen = *v;
	}
}

static int drop_incident(struct history_target *t, int dir_fd, struct pin *pin, const char *why)
{
	g_autofree char *name = pin_file_name(pin);
	g_autofree char *owner = g_strdup(*pin->service ? pin->service : t->name);
	int r = pins_remove(t->pins, dir_fd, pin);
	if (r == 0)
		log_info("%s: the oldest incident of %s, %s, is no longer kept: %s.", t->name,
			 owner, name, why);
	history_recount(t);
	return r;
}

static int make_room_for_one(struct history_target *t, int dir_fd)
{
	if (t->pins->len < HISTORY_MAX_PINS)
		return 0;
	struct victim v = {0};
	consider(t, &v);
	return v.pin ? drop_incident(t, dir_fd, v.pin, "the target has too many pins") : -E2BIG;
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
		struct victim v = {0};
		for (guint i = 0; i < h->targets->len; i++)
			consider(h->targets->pdata[i], &v);
		if (!v.pin)
			return 0;
		auto_close int fd = history_open_target(h, v.target);
		int r = fd < 0 ? fd
			       : drop_incident(v.target, fd, v.pin, "the pins exceed max_pinned");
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

static int64_t last_event_ns(const struct pin *pin)
{
	return pin->last_time_ns ?: pin->time_ns;
}

/* Returns the target's incidents with the same cause and service as `incident`, oldest first. */
static GPtrArray *find_alike(const struct history_target *t, const struct pin *incident)
{
	g_autofree char *service = labels_get(incident->labels ?: "", LABEL_SERVICE);
	GPtrArray *alike = g_ptr_array_new();
	for (guint i = 0; i < t->pins->len; i++) {
		struct pin *pin = pin_at(t, i);
		if (!pin->error && g_str_equal(pin->cause, incident->cause) &&
		    g_str_equal(pin->service, service ?: ""))
			g_ptr_array_add(alike, pin);
	}
	return alike;
}

/* Counts the events of `later` in `earlier`, which is freed on success. */
static int count_in(struct history_target *t, int dir_fd, const struct pin *earlier,
		    const struct pin *later)
{
	struct pin sum = *earlier;
	sum.n_events += later->n_events;
	sum.last_time_ns = last_event_ns(later);
	return pins_put(t->pins, dir_fd, &sum);
}

static bool follows_closely(const struct history_target *t, const struct pin *earlier,
			    const struct pin *later)
{
	int64_t ended_ns = dates_steady_ns(t->dates, earlier->slot, last_event_ns(earlier));
	int64_t began_ns = dates_steady_ns(t->dates, later->slot, later->time_ns);
	return !history_is_older(ended_ns, began_ns, LOOP_GAP_NS);
}

/* If `incident` continues a loop that has all its pins, gives up the oldest of the latest. */
static int shorten_loop(struct history_target *t, int dir_fd, const GPtrArray *alike,
			const struct pin *incident)
{
	guint first = alike->len;
	for (const struct pin *later = incident;
	     first > 0 && follows_closely(t, alike->pdata[first - 1], later);)
		later = alike->pdata[--first];
	if (alike->len - first <= LOOP_LATEST_PINS)
		return 0;
	struct pin *second = alike->pdata[first + 1];
	return count_in(t, dir_fd, alike->pdata[first], second)
		       ?: pins_remove(t->pins, dir_fd, second);
}

int history_add_incident(struct history *h, const char *target, const struct pin *incident)
{
	struct history_target *t;
	auto_close int fd = open_named(h, target, &t);
	if (fd < 0)
		return fd;
	g_autoptr(GPtrArray) alike = find_alike(t, incident);
	for (guint i = 0; i < alike->len; i++) {
		const struct pin *earlier = alike->pdata[i];
		if (range_covers(earlier->slots,
				 (struct slot_range){incident->slot, incident->slot}))
			return count_in(t, fd, earlier, incident);
	}
	/* A full disk may refuse the new count, and that must not cost the new pin. */
	shorten_loop(t, fd, alike, incident);
	int r = make_room_for_one(t, fd);
	if (r == 0)
		r = pins_put(t->pins, fd, incident);
	history_recount(t);
	return r < 0 ? r : 1;
}

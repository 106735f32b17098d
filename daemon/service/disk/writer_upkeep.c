/* The writer's upkeep of the history: it pins incidents, packs old slots, applies retention, and
 * removes symbol files that are no longer needed.
 *
 * Removing a symbol file takes both threads. The writer's thread knows which files no stored slot
 * refers to, but only the event loop knows the slots that are still being built. So one tidy()
 * lists the candidates, the event loop filters the list when it queues the next tidy(), and that
 * one removes the files. history_remove_symbols() spares any file that has been claimed or referred
 * to by a slot since the list was made. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text/parse.h"
#include "service/disk/writer_state.h"
#include "store/slot/labels.h"

#define MIN_TIDY_EVERY_NS (2 * NSEC_PER_SEC)
#define MAX_TIDY_EVERY_NS (60 * NSEC_PER_SEC)
/* Free space tends to hover around its limit. These intervals keep the log from reporting every
 * crossing. */
#define SHORT_SPELL_NS (60 * NSEC_PER_SEC)
#define SHORTENED_SPELL_NS (3600 * NSEC_PER_SEC)

static int add_incident(struct writer *w, struct task *t)
{
	const struct pin *incident = &t->incident;
	int r = history_add_incident(w->history, t->name, incident);
	g_autofree char *service = labels_get(incident->labels ?: "", LABEL_SERVICE);
	g_autofree char *whose = service && !g_str_equal(service, t->name)
					 ? g_strconcat(t->name, ", service ", service, NULL)
					 : g_strdup(t->name);
	if (r < 0)
		log_warning("%s: %s. The slots around that cannot be pinned: %s", whose,
			    incident->detail, r == -E2BIG ? "too many are" : g_strerror(-r));
	else if (r > 0)
		log_info("%s: %s. Slots %" PRIu64 "-%" PRIu64 " are pinned.", whose,
			 incident->detail, incident->slots.first, incident->slots.last);
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->mutex);
	w->queued_bytes -= t->bytes;
	return r;
}

void writer_add_incident(struct writer *w, const char *target, const struct pin *incident)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->mutex);
	/* Incidents may fill the queue further than slots may, because an incident is likely when
	 * the disk is in trouble. */
	if (w->queued_bytes > 2 * w->max_queued_bytes)
		return;
	struct task task = {.run = add_incident, .incident = *incident, .bytes = sizeof(task)};
	task.incident.cause = g_strdup(incident->cause);
	task.incident.detail = g_strdup(incident->detail);
	task.incident.labels = g_strdup(incident->labels);
	w->queued_bytes += task.bytes;
	writer_push(w, target, task);
}

static void note_outcome(const char *what, int result, int *last_error)
{
	if (result < 0 && result != *last_error)
		log_warning("Cannot %s: %s", what, g_strerror(-result));
	/* Packing pauses after a failure, so a result of 0 (nothing done) does not show that it has
	 * recovered. */
	if (result != 0)
		*last_error = MIN(result, 0);
}

int64_t writer_read_clocks(struct writer *w)
{
	struct clock_reading now = {.steady_ns = (int64_t)clock_ns(CLOCK_BOOTTIME),
				    .offset_ns = clock_lead_ns(CLOCK_REALTIME, CLOCK_BOOTTIME)};
	g_strlcpy(now.boot_id, w->boot_id, sizeof(now.boot_id));
	int r = history_set_time(w->history, &now);
	note_outcome("save the dates of the slots", r ?: 1, &w->dates_error);
	return now.steady_ns;
}

static void log_room(struct writer *w, const struct history_room *room)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	if (room->n_slots_removed > w->room.n_slots_removed) {
		if (!w->shortened_ns || now_ns - w->shortened_ns > SHORTENED_SPELL_NS)
			log_warning("The disk is low on space, so min_free is removing old slots.");
		w->shortened_ns = now_ns;
	}
	if (history_room_is_short(room)) {
		if (!w->short_ns) {
			g_autofree char *left = format_rough_size(room->free_bytes);
			g_autofree char *wanted = format_rough_size(room->wanted_bytes);
			log_warning("min_free is broken: the disk has %s free, not %s. The history "
				    "is not cut below retention.min_size; make room on the disk.",
				    left, wanted);
		}
		w->short_ns = now_ns;
	} else if (w->short_ns && now_ns - w->short_ns > SHORT_SPELL_NS) {
		log_info("min_free holds again.");
		w->short_ns = 0;
	}
}

struct history_room writer_room(struct writer *w)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->mutex);
	return w->room;
}

static int apply_retention(struct writer *w, struct task *t)
{
	slot_counter_update(w->slot_counter);
	int r = history_apply_retention(w->history, writer_read_clocks(w));
	note_outcome("remove old slots", r ?: 1, &w->retention_error);
	struct history_room room = history_room(w->history);
	log_room(w, &room);
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->mutex);
	w->room = room;
	GHashTableIter i;
	g_hash_table_iter_init(&i, w->accounts);
	for (gpointer name, account; g_hash_table_iter_next(&i, &name, &account);)
		((struct account *)account)->ledger.extent = history_extent(w->history, name);
	return r;
}

static int tidy(struct writer *w, struct task *t)
{
	if (t->unused_symbols)
		history_remove_symbols(w->history, t->unused_symbols);
	int r = history_pack(w->history, t->pack_after_ns, (int64_t)clock_ns(CLOCK_BOOTTIME));
	note_outcome("pack old slots", r, &w->pack_error);
	r = apply_retention(w, t);

	GArray *unused = history_unused_symbols(w->history);
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->mutex);
	w->unused_symbols = unused;
	w->tidy_queued = false;
	return r;
}

void writer_ask_before_removal(struct writer *w, writer_release_fn *release, void *context)
{
	w->release = release;
	w->release_context = context;
}

/* Reduces `unused` to the files that the recordings agree to give up. This runs just before the
 * removal is queued, so every slot is either still with a recording, which then keeps the file, or
 * ahead of the removal in our queue. */
static void drop_still_needed(struct writer *w, GArray *unused)
{
	struct unused_symbols *files = (struct unused_symbols *)unused->data;
	guint n_released = 0;
	for (guint i = 0; i < unused->len; i++)
		if (w->release && w->release(w->release_context, files[i].target, &files[i].id))
			files[n_released++] = files[i];
	g_array_set_size(unused, n_released);
}

void writer_tidy(struct writer *w)
{
	alarm_set_in(&w->tidy_alarm, MAX(w->tidy_every_ns, MIN_TIDY_EVERY_NS));
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->mutex);
	if (w->tidy_queued)
		return;
	w->tidy_queued = true;
	if (w->unused_symbols)
		drop_still_needed(w, w->unused_symbols);
	writer_push(w, NULL,
		    (struct task){.run = tidy,
				  .unused_symbols = g_steal_pointer(&w->unused_symbols),
				  .pack_after_ns = w->pack_after_ns});
}

void writer_settle(struct writer *w, writer_fn *done, void *context)
{
	writer_push(w, NULL,
		    (struct task){.run = apply_retention, .done = done, .context = context});
}

static int set_host(struct writer *w, struct task *t)
{
	g_free(w->host);
	w->host = g_steal_pointer(&t->name);
	return 0;
}

static int set_limits(struct writer *w, struct task *t)
{
	history_set_limits(w->history, t->name, &t->limits);
	return 0;
}

static void limit(struct writer *w, const char *target, const struct retention_settings *r)
{
	writer_push(w, target,
		    (struct task){
			    .run = set_limits,
			    .limits = {r->max_age_ns, r->max_bytes, r->min_free_bytes,
				       r->min_free_share, r->max_pinned_bytes, r->min_bytes},
		    });
	w->tidy_every_ns = MIN(w->tidy_every_ns, r->max_age_ns / 2 ?: UINT64_MAX);
}

static void warn_of_idle_limit(const char *target, const char *key, uint64_t own, uint64_t overall)
{
	if (overall && own > overall)
		log_warning("The %s of %s has no effect: retention.%s is lower, and applies to all "
			    "targets.",
			    key, target, key);
}

void writer_configure(struct writer *w, const struct settings *settings)
{
	writer_push(w, settings->host, (struct task){.run = set_host});
	w->pack_after_ns = settings->pack_after_ns;
	w->tidy_every_ns = MIN(settings->pack_after_ns / 2 ?: UINT64_MAX, MAX_TIDY_EVERY_NS);
	limit(w, NULL, &settings->retention);
	for (guint i = 0; i < w->limited->len; i++)
		limit(w, w->limited->pdata[i], &(struct retention_settings){0});
	g_ptr_array_set_size(w->limited, 0);
	for (guint i = 0; i < settings->targets->len; i++) {
		const struct target_settings *t = settings->targets->pdata[i];
		limit(w, t->name, &t->retention);
		warn_of_idle_limit(t->name, "max_age", t->retention.max_age_ns,
				   settings->retention.max_age_ns);
		warn_of_idle_limit(t->name, "max_size", t->retention.max_bytes,
				   settings->retention.max_bytes);
		g_ptr_array_add(w->limited, g_strdup(t->name));
	}
	writer_tidy(w);
}

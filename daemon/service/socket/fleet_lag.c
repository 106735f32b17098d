#include "service/socket/fleet_lag.h"

#include "base/clock.h"
#include "proto/varlink.h"
#include "service/loop/lane.h"
#include "store/fleet/fleet_cursor.h"
#include "store/folder/folder.h"

#define PATIENCE_NS NSEC_PER_SEC

struct waiter {
	done_fn *done;
	void *context;
};

struct fleet_lag {
	struct lane_job job;
	const struct daemon_parts *parts;
	struct lane *lane;
	struct alarm patience;
	GArray *waiters;
	struct fleet_cursor *cursor;
	int root_fd;                /* The job's input. */
	struct fleet_cursor *fresh; /* The job's result. */
};

static void call_back(void *lag)
{
	struct fleet_lag *f = lag;
	alarm_clear(&f->patience);
	g_autoptr(GArray) waiters = f->waiters;
	f->waiters = g_array_new(FALSE, FALSE, sizeof(struct waiter));
	for (guint i = 0; i < waiters->len; i++) {
		const struct waiter *w = &g_array_index(waiters, struct waiter, i);
		w->done(w->context);
	}
}

static void read_cursor(struct lane_job *job)
{
	struct fleet_lag *f = (struct fleet_lag *)job;
	auto_close int fd = folder_open(f->root_fd, LAYOUT_FLEET_DIR);
	if (fd < 0 || fleet_cursor_read(fd, &f->fresh) < 0)
		f->fresh = fleet_cursor_new();
}

static void take_cursor(struct lane_job *job)
{
	struct fleet_lag *f = (struct fleet_lag *)job;
	fleet_cursor_free(f->cursor);
	f->cursor = g_steal_pointer(&f->fresh);
	call_back(f);
}

struct fleet_lag *fleet_lag_new(const struct daemon_parts *parts)
{
	struct fleet_lag *f = g_new(struct fleet_lag, 1);
	*f = (struct fleet_lag){
		.job = {read_cursor, take_cursor},
		.parts = parts,
		.lane = lane_new(parts->event, "fleet", 1),
		.patience = {parts->event, call_back, f},
		.waiters = g_array_new(FALSE, FALSE, sizeof(struct waiter)),
		.cursor = fleet_cursor_new(),
		.root_fd = history_root_fd(writer_history(parts->writer)),
	};
	return f;
}

void fleet_lag_free(struct fleet_lag *f)
{
	if (!f)
		return;
	lane_free(f->lane);
	g_array_unref(f->waiters);
	fleet_cursor_free(f->cursor);
	g_free(f);
}

void fleet_lag_refresh(struct fleet_lag *f, done_fn *done, void *context)
{
	if (!f->parts->settings->clickhouse.url) {
		done(context);
		return;
	}
	if (!f->waiters->len)
		alarm_set_in(&f->patience, PATIENCE_NS);
	g_array_append_vals(f->waiters, &(struct waiter){done, context}, 1);
	if (!lane_n_jobs(f->lane))
		lane_push(f->lane, &f->job);
}

/* Returns one target's lag. Slots that retention removed before they were sent count as missed at
 * once, even while no pusher runs. */
static json_t *lag_of(struct fleet_lag *f, const struct target *t)
{
	struct history_extent extent = writer_ledger(f->parts->writer, t->name).extent;
	const struct fleet_place *place = fleet_cursor_place(f->cursor, t->name);
	/* A cursor that is ahead of the history means that the target was reset. */
	uint64_t next = place->next_slot <= extent.next_slot ? place->next_slot : 0;
	uint64_t first = MAX(next, extent.has_slots ? extent.first_slot : extent.next_slot);
	uint64_t n_pending = extent.has_slots ? MAX(extent.last_slot + 1, first) - first : 0;
	return json_pack("{ss sf sI sI}", "name", t->name, "lag_s",
			 (double)n_pending * (double)f->parts->settings->slot_duration_ns / 1e9,
			 "pending_slots", (json_int_t)n_pending, "missed_slots",
			 (json_int_t)(place->n_missed + first - next));
}

json_t *fleet_lag_status(struct fleet_lag *f, const GPtrArray *targets)
{
	if (!f->parts->settings->clickhouse.url)
		return json_null();
	json_t *lags = json_array();
	for (guint i = 0; i < targets->len; i++)
		json_array_append_new(lags, lag_of(f, targets->pdata[i]));
	const struct fleet_cursor *c = f->cursor;
	double ago_s = MAX((double)clock_ns(CLOCK_REALTIME) - (double)c->succeeded_ns, 0) / 1e9;
	return json_pack("{so so so}", "sent_ago_s",
			 c->succeeded_ns ? json_real(ago_s) : json_null(), "error",
			 c->error ? json_text(c->error) : json_null(), "targets", lags);
}

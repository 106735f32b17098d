#include "service/disk/writer_syncer.h"

#include "base/clock.h"
#include "base/log.h"
#include "service/loop/lane.h"

/* The delay before a sync. With slots of one second, it makes batches of five. docs/history.md
 * states how much a power cut can lose as a result. */
#define DELAY_NS (4500 * NSEC_PER_MSEC)

struct syncer {
	struct lane_job job;
	struct writer *writer;
	struct lane *lane;
	struct alarm alarm;
	bool is_busy, is_overdue;
	GArray *unsynced; /* The slots of the batch that is being synced. */
	int result, last_error;
};

static int take_batch(struct history *h, void *syncer)
{
	((struct syncer *)syncer)->unsynced = history_take_unsynced(h);
	return 0;
}

static void on_batch_taken(void *syncer, int error)
{
	struct syncer *s = syncer;
	lane_push(s->lane, &s->job);
}

/* The batch is collected by a task in the writer's queue, so it includes every slot that was queued
 * before. */
static void start_batch(void *syncer)
{
	struct syncer *s = syncer;
	alarm_clear(&s->alarm);
	s->is_overdue = s->is_busy;
	if (!s->is_busy)
		writer_run(s->writer, take_batch, on_batch_taken, s);
	s->is_busy = true;
}

static void sync_batch(struct lane_job *job)
{
	struct syncer *s = (struct syncer *)job;
	s->result = history_sync(writer_history(s->writer), s->unsynced);
}

static void on_synced(struct lane_job *job)
{
	struct syncer *s = (struct syncer *)job;
	if (s->result < 0 && s->result != s->last_error)
		log_warning("Cannot sync the slots, so a power cut may lose more of them: %s",
			    g_strerror(-s->result));
	s->last_error = s->result;
	g_clear_pointer(&s->unsynced, g_array_unref);
	s->is_busy = false;
	if (s->is_overdue)
		alarm_set(&s->alarm, 0);
}

struct syncer *syncer_new(sd_event *event, struct writer *writer)
{
	struct syncer *s = g_new(struct syncer, 1);
	*s = (struct syncer){.job = {sync_batch, on_synced},
			     .writer = writer,
			     .lane = lane_new(event, "sync", 1),
			     .alarm = {event, start_batch, s}};
	return s;
}

void syncer_free(struct syncer *s)
{
	if (!s)
		return;
	lane_free(s->lane);
	alarm_clear(&s->alarm);
	g_free(s);
}

void syncer_expect(struct syncer *s)
{
	if (!s->alarm.source)
		alarm_set_in(&s->alarm, DELAY_NS);
}

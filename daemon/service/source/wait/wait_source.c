#include "service/source/wait/wait_source.h"

#include "base/clock.h"
#include "base/log.h"
#include "kernel/waits.h"
#include "service/source/wait/captures.h"

struct wait_source {
	struct program *program;
	struct reader *reader;
	struct intake *const *intakes;
	const struct cpus *cpus;
	struct captures *captures;
	struct waits *waits; /* NULL until a target first records off-CPU time. */
	bool is_following;
};

struct wait_source *wait_source_new(const struct daemon_parts *parts, struct program *program,
				    struct reader *reader, struct intake *const *intakes,
				    const struct cpus *cpus)
{
	struct wait_source *w = g_new(struct wait_source, 1);
	*w = (struct wait_source){program, reader, intakes, cpus,
				  captures_new(parts, program, reader)};
	return w;
}

void wait_source_free(struct wait_source *w)
{
	if (!w)
		return;
	captures_free(w->captures);
	waits_free(w->waits);
	g_free(w);
}

int wait_source_renew(struct wait_source *w)
{
	bool wanted = !target_set_empty(&w->program->control->wall);
	int r = wanted && !w->waits ? waits_load(w->program, &w->waits) : 0;
	if (r == 0 && (wanted || w->is_following))
		r = waits_follow(w->waits, wanted ? w->cpus : NULL);
	w->is_following = wanted && r == 0;
	return r;
}

int wait_source_apply(struct wait_source *w, const struct sampling_needs needs[static MAX_TARGETS])
{
	struct control *control = w->program->control;
	unsigned frequency_hz = 0;
	for (unsigned id = 0; id < MAX_TARGETS; id++) {
		target_set_put(&control->wall, id, needs[id].wall && needs[id].frequency_hz);
		frequency_hz = MAX(frequency_hz, needs[id].wall ? needs[id].frequency_hz : 0);
	}
	if (frequency_hz)
		control->wait_period_ns = NSEC_PER_SEC / frequency_hz;
	return (frequency_hz != 0) == w->is_following ? 0 : wait_source_renew(w);
}

static const struct waiting_thread *thread_at(const GByteArray *threads, size_t offset)
{
	return offset < threads->len ? (const struct waiting_thread *)(threads->data + offset)
				     : NULL;
}

/* Starts capturing the thread's stack. Holding the oldest draft of each target is enough, because
 * drafts are handed on in order. */
static void capture(struct wait_source *w, const struct waiting_thread *thread)
{
	GPtrArray *drafts = g_ptr_array_new();
	target_set_foreach(id, &thread->targets)
		if (w->intakes[id] && w->intakes[id]->series.drafts.length)
			g_ptr_array_add(drafts, g_queue_peek_head(&w->intakes[id]->series.drafts));
	captures_start(w->captures, thread, drafts);
}

/* The order matters: scan, drain, sweep. A wait that the scan no longer finds had ended before the
 * scan, so its record is in the ring, and is processed before the wait is forgotten. */
void wait_source_scan(struct wait_source *w, bool recapture)
{
	g_autoptr(GByteArray) threads = g_byte_array_new();
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	w->program->control->wait_round += recapture;
	int r = w->is_following ? waits_scan(w->waits, threads) : 0;
	if (r < 0) {
		log_warning("Cannot list the threads that are waiting: %s", g_strerror(-r));
		reader_drain(w->reader);
		return;
	}

	const struct waiting_thread *t;
	for (size_t at = 0; (t = thread_at(threads, at)); at += t->size)
		target_set_foreach(id, &t->targets)
			if (w->intakes[id])
				open_waits_see(&w->intakes[id]->waits, t, now_ns);
	reader_drain(w->reader);

	/* The scan finds no threads of a disabled target, but its last slots may still need their
	 * open waits. So only targets with an open slot are swept. */
	for (unsigned id = 0; id < MAX_TARGETS; id++)
		if (w->intakes[id] && intake_is_open(w->intakes[id]))
			open_waits_sweep(&w->intakes[id]->waits, now_ns);
	for (size_t at = 0; (t = thread_at(threads, at)); at += t->size)
		if (t->size > sizeof(*t))
			capture(w, t);
}

void wait_source_tick(struct wait_source *w, uint64_t max_wakeups)
{
	int r = w->is_following ? waits_pace(w->waits, max_wakeups) : 0;
	if (r < 0)
		log_warning("Cannot follow wake-ups again: %s", g_strerror(-r));
}

/* Waits until a recording's ended slots are on disk with their names. A reset does that first, or a
 * slot that was on its way would outlive it. */
#include "service/target/recording_state.h"

struct settling {
	struct recording *recording;
	uint64_t last_serial; /* Of the drafts that it waits for. */
	done_fn *done;
	void *context;
};

static void on_written(void *settling, int error)
{
	g_autofree struct settling *s = settling;
	s->done(s->context);
}

static void on_named(void *settling)
{
	struct settling *s = settling;
	writer_sync(s->recording->engine->writer, on_written, s);
}

void recording_advance_settlings(struct recording *r)
{
	const struct draft *oldest = g_queue_peek_head(&r->series.drafts);
	for (const struct settling *s; (s = g_queue_peek_head(&r->settlings));) {
		if (oldest && oldest->serial <= s->last_serial)
			break;
		symbol_saver_wait(r->engine->symbol_saver, r->series.target, false, on_named,
				  g_queue_pop_head(&r->settlings));
	}
}

void recording_settle(struct recording *r, done_fn *done, void *context)
{
	struct settling s = {r, r->series.n_opened - (r->series.open != NULL), done, context};
	g_queue_push_tail(&r->settlings, g_memdup2(&s, sizeof(s)));
	recording_advance_settlings(r);
}

static void on_reset(void *recording, int error)
{
	struct recording *r = recording;
	recording_catch_up(r);
	writer_fn *done = r->reset_done;
	r->reset_done = NULL;
	recording_note_activity(r, 0);
	if (r->id >= 0)
		resolver_forget_target(r->engine->resolver, r->id);
	g_ptr_array_set_size(r->notes, 0);
	incidents_clear(&r->incidents);
	r->series.next_number = writer_ledger(r->engine->writer, r->series.target).extent.next_slot;
	if (r->series.open && r->config.wall) {
		recording_end_slot(r, &r->config);
		engine_scan(r->engine, true);
	}
	series_set_gate(&r->series, 0);
	done(r->reset_context, error);
}

static void on_settled_for_reset(void *recording)
{
	struct recording *r = recording;
	writer_reset(r->engine->writer, r->series.target, on_reset, r);
}

int recording_reset(struct recording *r, writer_fn *done, void *context)
{
	if (r->reset_done)
		return -EBUSY;
	recording_break_tap(r);
	recording_catch_up(r);
	r->reset_done = done;
	r->reset_context = context;
	recording_note_activity(r, 0);
	series_set_gate(&r->series, r->series.n_opened + 1);
	if (r->series.open)
		recording_end_slot(r, &r->config);
	recording_settle(r, on_settled_for_reset, r);
	return 0;
}

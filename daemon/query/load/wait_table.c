#include "query/load/wait_table.h"

struct wait_key {
	struct wait_label label;
	uint32_t stack, thread;
};

void wait_table_init(struct wait_table *t, struct profile *p)
{
	*t = (struct wait_table){p, INTERN_INIT(struct wait_key)};
}

void wait_table_clear(struct wait_table *t)
{
	intern_clear(&t->keys);
}

struct wait_label *wait_table_read_labels(struct wait_table *t, const struct slot_tables *tables)
{
	struct profile *p = t->profile;
	struct wait_label unknown = {profile_string(p, WAIT_REASON_OTHER), profile_string(p, ""),
				     .state = THREAD_BLOCKED};
	struct wait_label *labels = g_new(struct wait_label, tables->frames.n_items + 1);
	labels[0] = unknown;
	for (uint32_t i = 0; i < tables->frames.n_items; i++) {
		const struct slot_frame *f = slot_frame(tables, i);
		labels[i + 1] = unknown;
		if (f->kind != FRAME_WAIT)
			continue;
		const char *reason = profile_string(p, slot_string(tables, f->name));
		labels[i + 1] = (struct wait_label){
			reason, profile_string(p, slot_string(tables, f->file)), f->line,
			g_str_equal(reason, WAIT_REASON_RUNNABLE) ? THREAD_RUNNABLE
								  : THREAD_BLOCKED};
	}
	return labels;
}

/* Whether a wait lasted for the whole slot. There is some slack, because the first and last slots
 * of a recording miss a moment at their outer ends. */
static bool fills_slot(const struct slot_summary *slot, uint64_t weight_ns)
{
	uint64_t slack_ns = MIN(slot->wait_period_ns, slot->duration_ns / 10);
	return weight_ns / slot_summary_weight(slot) + slack_ns >= slot->duration_ns;
}

static uint32_t find_wait(struct wait_table *t, const struct wait_label *label,
			  const struct sample *sample)
{
	struct profile *p = t->profile;
	uint32_t index =
		intern_add(&t->keys, &(struct wait_key){*label, sample->stack, sample->thread});
	if (index == p->waits->len) {
		bool is_unknown =
			!label->waker_tid && g_str_equal(label->waker_name, WAIT_WAKER_UNKNOWN);
		struct wait first = {.reason = label->reason,
				     .waker_name = label->waker_name,
				     .waker_tid = label->waker_tid,
				     .is_waker_unknown = is_unknown,
				     .state = label->state,
				     .stack = sample->stack,
				     .thread = sample->thread};
		g_array_append_val(p->waits, first);
	}
	return index;
}

uint32_t wait_table_add_merged(struct wait_table *t, const struct wait_label *label,
			       const struct sample *sample, const struct merged_samples *merged)
{
	uint32_t index = find_wait(t, label, sample);
	struct wait *w = profile_wait(t->profile, index);
	w->time_ns += sample->weight_ns;
	w->n_samples += merged->n_samples;
	w->n_unbroken += merged->n_unbroken;
	return index;
}

uint32_t wait_table_add(struct wait_table *t, const struct wait_label *label,
			const struct sample *sample, uint64_t n_samples)
{
	struct profile *p = t->profile;
	uint32_t index = find_wait(t, label, sample);
	struct wait *w = profile_wait(p, index);
	const struct slot_summary *slot = &profile_slot(p, sample->slot)->summary;
	if (fills_slot(slot, sample->weight_ns)) {
		w->unbroken_ns =
			slot->duration_ns + (w->unbroken_end == sample->slot ? w->unbroken_ns : 0);
		w->n_unbroken++;
		w->unbroken_end = sample->slot + 1;
	}
	w->last_slot = sample->slot;
	w->time_ns += sample->weight_ns;
	w->n_samples += n_samples;
	return index;
}

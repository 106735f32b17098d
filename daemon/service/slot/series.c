#include "service/slot/series.h"

void series_hand_on(struct series *s)
{
	for (struct draft *d; (d = g_queue_peek_head(&s->drafts)) && !d->n_holds;) {
		if ((s->gate && d->serial >= s->gate) || !draft_labels_are_final(&d->labels))
			break;
		g_queue_pop_head(&s->drafts);
		d->slot->summary.number = s->next_number++;
		s->on_slot(s->context, d);
		draft_free(d);
	}
}

static void on_release(void *series)
{
	series_hand_on(series);
}

void series_set_gate(struct series *s, uint64_t serial)
{
	s->gate = serial;
	series_hand_on(s);
}

void series_clear(struct series *s)
{
	g_queue_clear_full(&s->drafts, (GDestroyNotify)draft_free);
	s->open = NULL;
}

struct draft *series_open(struct series *s, uint64_t time_ns)
{
	struct draft *d = draft_new(s->budget);
	d->target = s->target;
	d->start_ns = time_ns;
	d->on_release = on_release;
	d->context = s;
	d->serial = ++s->n_opened;
	d->slot->summary.cpu_ns = s->carried_cpu_ns;
	s->carried_cpu_ns = 0;
	g_queue_push_tail(&s->drafts, d);
	s->open = d;
	return d;
}

/* If the daemon is held up just before it reads the CPU time, the reading falls after the next
 * boundary while the draft is still open. This takes the activity and CPU time that lie past the
 * draft's end out of it, so that the next draft gets them. */
static void take_back_excess(struct series *s, struct draft *d)
{
	struct slot_summary *summary = &d->slot->summary;
	uint64_t from_ns = MAX(d->end_ns, s->activity_since_ns);
	if (s->activity_ns > from_ns) {
		uint64_t excess_ns = s->activity_ns - from_ns;
		summary->active_ns -= s->activity == ACTIVITY_ACTIVE ? excess_ns : 0;
		summary->paused_ns -= s->activity == ACTIVITY_PAUSED ? excess_ns : 0;
		s->activity_ns = from_ns;
	}
	if (s->cpu_ns > d->end_ns) {
		uint64_t excess_ns = (uint64_t)(s->n_cores * (double)(s->cpu_ns - d->end_ns));
		excess_ns = MIN(excess_ns, summary->cpu_ns);
		summary->cpu_ns -= excess_ns;
		s->carried_cpu_ns += excess_ns;
	}
}

struct draft *series_close(struct series *s, uint64_t time_ns)
{
	struct draft *d = g_steal_pointer(&s->open);
	d->end_ns = MAX(time_ns, d->start_ns + 1);
	take_back_excess(s, d);
	struct slot_summary *summary = &d->slot->summary;
	summary->duration_ns = d->end_ns - d->start_ns;
	/* A change of activity between the boundary and this call has already been accounted for,
	 * so the sums may exceed the duration. */
	summary->active_ns = MIN(summary->active_ns, summary->duration_ns);
	summary->paused_ns = MIN(summary->paused_ns, summary->duration_ns - summary->active_ns);
	return d;
}

void series_abandon(struct series *s)
{
	draft_free(g_queue_pop_tail(&s->drafts));
	s->open = NULL;
}

struct draft *series_draft_at(const struct series *s, uint64_t time_ns)
{
	const GList *link = s->drafts.tail;
	while (link && link->prev && time_ns < ((struct draft *)link->data)->start_ns)
		link = link->prev;
	return link ? link->data : NULL;
}

bool series_refers_to(const struct series *s, const struct object_id *id)
{
	for (const GList *link = s->drafts.head; link; link = link->next) {
		const struct slot_tables *tables = ((const struct draft *)link->data)->tables;
		for (uint32_t i = 0; i < tables->objects.n_items; i++)
			if (object_id_equal(&slot_object(tables, i)->id, id))
				return true;
	}
	return false;
}

static uint64_t overlap_ns(const struct draft *d, uint64_t start_ns, uint64_t end_ns)
{
	start_ns = MAX(start_ns, d->start_ns);
	end_ns = MIN(end_ns, d->end_ns);
	return end_ns > start_ns ? end_ns - start_ns : 0;
}

void series_set_activity(struct series *s, enum activity activity, uint64_t time_ns)
{
	for (const GList *link = s->drafts.tail; link; link = link->prev) {
		struct draft *d = link->data;
		if (d->end_ns <= s->activity_ns)
			break;
		uint64_t spent_ns = overlap_ns(d, s->activity_ns, time_ns);
		d->slot->summary.active_ns += s->activity == ACTIVITY_ACTIVE ? spent_ns : 0;
		d->slot->summary.paused_ns += s->activity == ACTIVITY_PAUSED ? spent_ns : 0;
	}
	s->activity_ns = MAX(s->activity_ns, time_ns);
	if (activity != s->activity)
		s->activity_since_ns = s->activity_ns;
	s->activity = activity;
}

/* The CPU time is read a moment after a boundary. The share of that moment goes to the next slot.
 * Otherwise a late daemon would show a busy thread at 105% and then at 95%. */
void series_add_cpu(struct series *s, uint64_t cpu_ns, uint64_t time_ns)
{
	struct draft *first = series_draft_at(s, s->cpu_ns);
	s->n_cores = time_ns > s->cpu_ns ? (double)cpu_ns / (double)(time_ns - s->cpu_ns) : 0;
	if (first && s->open && s->open != first && s->activity == ACTIVITY_ACTIVE &&
	    time_ns > s->cpu_ns) {
		double share = (double)overlap_ns(s->open, s->cpu_ns, time_ns) /
			       (double)(time_ns - s->cpu_ns);
		uint64_t later_ns = MIN((uint64_t)((double)cpu_ns * share), cpu_ns);
		s->open->slot->summary.cpu_ns += later_ns;
		cpu_ns -= later_ns;
	}
	if (first)
		first->slot->summary.cpu_ns += cpu_ns;
	s->cpu_ns = time_ns;
}

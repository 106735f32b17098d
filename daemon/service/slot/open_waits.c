#include "service/slot/open_waits.h"

#include "store/slot/slot_copy.h"

struct open_wait {
	uint64_t off_ns, woken_ns;
	/* The time of the last scan that found the thread. */
	uint64_t seen_ns;
	uint64_t accounted_ns; /* The thread's waits are in slots up to this time. */
	uint64_t carried_from; /* The serial of the last draft that passed its stack on. */
	uint32_t waker_tid;
	char waker_name[COMM_SIZE];
};

void open_waits_init(struct open_waits *o)
{
	o->by_tid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void open_waits_clear(struct open_waits *o)
{
	g_clear_pointer(&o->by_tid, g_hash_table_unref);
}

static struct open_wait *find(const struct open_waits *o, uint32_t tid)
{
	return g_hash_table_lookup(o->by_tid, GUINT_TO_POINTER(tid));
}

void open_waits_see(struct open_waits *o, const struct waiting_thread *thread, uint64_t time_ns)
{
	struct open_wait *w = find(o, thread->tid);
	if (!w) {
		w = g_new0(struct open_wait, 1);
		g_hash_table_insert(o->by_tid, GUINT_TO_POINTER(thread->tid), w);
	}
	w->off_ns = thread->off_ns;
	w->woken_ns = thread->woken_ns;
	w->seen_ns = time_ns;
	w->waker_tid = thread->waker_tid;
	memcpy(w->waker_name, thread->waker_name, COMM_SIZE - 1);
}

static gboolean is_unseen(gpointer tid, gpointer wait, gpointer time_ns)
{
	return ((struct open_wait *)wait)->seen_ns != *(uint64_t *)time_ns;
}

void open_waits_sweep(struct open_waits *o, uint64_t time_ns)
{
	g_hash_table_foreach_remove(o->by_tid, is_unseen, &time_ns);
}

/* Returns the part of a time span that falls into the draft. The oldest draft also takes time from
 * just before its start, when the wait was still too short for the scan to report. */
static struct portion piece_of(struct draft *d, bool is_oldest, enum portion_kind what,
			       uint64_t start_ns, uint64_t end_ns)
{
	start_ns = MAX(start_ns, is_oldest ? d->waits_from_ns : d->start_ns);
	end_ns = MIN(end_ns, d->end_ns);
	return (struct portion){.draft = d,
				.what = what,
				.time_ns = start_ns,
				.weight_ns = end_ns > start_ns ? end_ns - start_ns : 0};
}

static void add_portion(GArray *portions, const struct sample_record *record,
			struct portion portion)
{
	if (portion.draft->waits_from_ns && (portion.weight_ns || portion.open_since_ns) &&
	    draft_admit(portion.draft, record, &portion.thread))
		g_array_append_val(portions, portion);
}

static void spread(GQueue *drafts, const struct sample_record *record, enum portion_kind what,
		   uint64_t start_ns, uint64_t end_ns, GArray *portions)
{
	for (const GList *link = drafts->head; link; link = link->next)
		add_portion(portions, record,
			    piece_of(link->data, !link->prev, what, start_ns, end_ns));
}

/* Adds the blocked or the runnable part of a wait that has ended. If its weight is its true length,
 * it is spread over the slots that it spans. Otherwise it is a short wait that stands for many, and
 * it goes whole into the slot in which it ended. */
static void add_part(GQueue *drafts, const struct sample_record *record, enum portion_kind what,
		     uint64_t accounted_ns, GArray *portions)
{
	const struct wait_info *w = &record->wait;
	uint64_t start_ns = what == PORTION_BLOCKED ? w->off_ns : w->woken_ns;
	uint64_t end_ns = what == PORTION_BLOCKED ? w->woken_ns : record->time_ns;
	uint64_t weight_ns = what == PORTION_BLOCKED ? w->blocked_ns : w->runnable_ns;
	if (weight_ns == end_ns - start_ns) {
		spread(drafts, record, what, MAX(start_ns, accounted_ns), end_ns, portions);
		return;
	}
	const GList *link = drafts->tail;
	while (link && link->prev && end_ns < ((struct draft *)link->data)->start_ns)
		link = link->prev;
	/* A target's last draft may outlive its end, and the hooks stay attached meanwhile. Waits
	 * that ended after it are ignored. */
	if (link && end_ns <= ((struct draft *)link->data)->end_ns)
		add_portion(portions, record,
			    (struct portion){.draft = link->data,
					     .what = what,
					     .time_ns = end_ns - MIN(weight_ns, end_ns),
					     .weight_ns = weight_ns});
}

void open_waits_end(struct open_waits *o, GQueue *drafts, const struct sample_record *record,
		    GArray *portions)
{
	const struct open_wait *w = find(o, record->tid);
	add_part(drafts, record, PORTION_BLOCKED, w ? w->accounted_ns : 0, portions);
	add_part(drafts, record, PORTION_RUNNABLE, w ? w->accounted_ns : 0, portions);
	if (w && w->off_ns <= record->wait.off_ns)
		g_hash_table_remove(o->by_tid, GUINT_TO_POINTER(record->tid));
}

/* The drafts get just the stack; open_waits_carry() adds the time. */
void open_waits_begin(struct open_waits *o, GQueue *drafts, const struct sample_record *record,
		      GArray *portions)
{
	const struct open_wait *w = find(o, record->tid);
	for (const GList *link = drafts->head; link && w && w->off_ns == record->wait.off_ns;
	     link = link->next)
		add_portion(portions, record,
			    (struct portion){.draft = link->data,
					     .what = PORTION_BLOCKED,
					     .open_since_ns = w->off_ns});
}

static void add_share(struct draft *d, const struct open_stack *stack, struct open_wait *w)
{
	uint64_t start_ns = MAX(w->off_ns, w->accounted_ns);
	uint64_t woken_ns = w->woken_ns ? MIN(w->woken_ns, w->seen_ns) : w->seen_ns;
	struct portion pieces[] = {
		piece_of(d, true, PORTION_BLOCKED, start_ns, woken_ns),
		piece_of(d, true, PORTION_RUNNABLE, MAX(start_ns, woken_ns), w->seen_ns),
	};
	/* For a thread that has been woken but has not yet got a CPU, only the scan tells who woke
	 * it. */
	struct wait_label label = {stack->reason, w->waker_name, w->waker_tid};
	for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
		pieces[i].thread = stack->thread;
		if (pieces[i].weight_ns)
			draft_add_wait(&pieces[i], stack->node, stack->end, &label);
	}
	w->accounted_ns = MAX(w->accounted_ns, MIN(w->seen_ns, d->end_ns));
}

void open_waits_carry(struct open_waits *o, struct draft *d, struct draft *next)
{
	if (!d->open_stacks->len)
		return;
	bool goes_on = next && next->waits_from_ns;
	struct slot_copy copy = {0};
	if (goes_on)
		slot_copy_start(&copy, d->tables, next->tables);
	for (guint i = 0; i < d->open_stacks->len; i++) {
		struct open_stack stack = g_array_index(d->open_stacks, struct open_stack, i);
		struct open_wait *w = find(o, slot_thread(d->tables, stack.thread)->tid);
		if (!w || w->off_ns != stack.off_ns || w->carried_from == d->serial)
			continue;
		w->carried_from = d->serial;
		add_share(d, &stack, w);
		if (!goes_on || !draft_admit_again(next, d, &stack.thread))
			continue;
		stack.node = slot_copy_node(&copy, stack.node);
		g_array_append_val(next->open_stacks, stack);
	}
	slot_copy_clear(&copy);
}

#include "service/sample/backlog.h"

#include "runtime/common/copy_stepper.h"

struct waiting {
	GList in_all, in_process;
	size_t bytes, log_bytes; /* The first includes the second. */
	/* The memory charged for the sample's space. When consecutive samples keep the same space
	 * alive, only the first is charged. */
	size_t space_bytes;
	struct sample sample;
	uint64_t data[];
};

struct queue {
	GQueue samples;
	size_t bytes;
};

struct backlog {
	GQueue all;
	GHashTable *by_process; /* Maps a process to its struct queue, which is never empty. */
	size_t bytes, max_bytes;
	struct alarm deadline;
	backlog_fn *record;
	void *context;
};

static const void *append(char **at, const void *data, size_t size)
{
	void *copy = size ? memcpy(*at, data, size) : NULL;
	*at += size;
	return copy;
}

static struct kept_copy *kept_copy_new(const struct raw_stack *raw)
{
	struct kept_copy *k = g_rc_box_alloc(sizeof(*k) + raw->copy_size);
	*k = (struct kept_copy){.from = raw->copy->state, .is_due = true};
	k->stack =
		(struct copied_stack){memcpy(k->data, raw->copy, raw->copy_size), raw->copy_size};
	return k;
}

struct kept_copy *kept_copy_ref(struct kept_copy *k)
{
	return g_rc_box_acquire(k);
}

static void kept_copy_clear(gpointer k)
{
	step_log_clear(&((struct kept_copy *)k)->log);
}

void kept_copy_unref(struct kept_copy *k)
{
	if (k)
		g_rc_box_release_full(k, kept_copy_clear);
}

/* Makes a deep copy of the sample, and takes references to all that it points to. */
static struct waiting *waiting_new(const struct sample *s)
{
	size_t portions_size = s->n_portions * sizeof(struct portion);
	size_t user_size = s->user.n_frames * sizeof(uint64_t);
	size_t kernel_size = s->n_kernel_frames * sizeof(uint64_t);
	size_t bytes = sizeof(struct waiting) + portions_size + user_size + kernel_size;

	struct waiting *w = g_malloc(bytes);
	*w = (struct waiting){{.data = w}, {.data = w}, bytes, .sample = *s};
	char *at = (char *)w->data;
	w->sample.portions = append(&at, s->portions, portions_size);
	w->sample.user.frames = append(&at, s->user.frames, user_size);
	w->sample.kernel_frames = append(&at, s->kernel_frames, kernel_size);
	if (s->user.copy) {
		w->sample.kept = kept_copy_new(&s->user);
		w->sample.user.copy = w->sample.kept->stack.copy;
		w->sample.user.steps = &w->sample.kept->log;
		w->bytes += sizeof(struct kept_copy) + s->user.copy_size;
	}

	process_ref(s->process);
	space_ref(s->space);
	runtime_stack_ref(s->beside.stack);
	w->bytes += runtime_stack_claim_bytes(s->beside.stack);
	for (uint32_t i = 0; i < s->n_portions; i++)
		draft_hold(s->portions[i].draft);
	return w;
}

/* Returns whether the process's oldest sample was recorded. */
static bool take_oldest(struct backlog *b, struct queue *queue, bool must)
{
	struct waiting *w = g_queue_peek_head(&queue->samples);
	if (!w || !b->record(b->context, &w->sample, must))
		return false;
	g_queue_unlink(&queue->samples, &w->in_process);
	g_queue_unlink(&b->all, &w->in_all);
	struct waiting *next = g_queue_peek_head(&queue->samples);
	if (next && next->sample.space == w->sample.space)
		next->space_bytes = w->space_bytes;
	else
		w->bytes += w->space_bytes;
	queue->bytes -= w->bytes;
	b->bytes -= w->bytes;
	for (uint32_t i = 0; i < w->sample.n_portions; i++)
		draft_release(w->sample.portions[i].draft);
	runtime_stack_unref(w->sample.beside.stack);
	kept_copy_unref(w->sample.kept);
	space_unref(w->sample.space);
	process_unref(w->sample.process);
	g_free(w);
	return true;
}

static const struct sample *oldest(struct backlog *b)
{
	const struct waiting *w = g_queue_peek_head(&b->all);
	return w ? &w->sample : NULL;
}

static void force_oldest_of(struct backlog *b, struct queue *queue)
{
	gconstpointer process = ((struct waiting *)queue->samples.head->data)->sample.process;
	take_oldest(b, queue, true);
	if (!queue->samples.length)
		g_hash_table_remove(b->by_process, process);
}

static struct queue *largest(struct backlog *b)
{
	struct queue *found = g_hash_table_lookup(b->by_process, oldest(b)->process);
	GHashTableIter i;
	g_hash_table_iter_init(&i, b->by_process);
	for (gpointer queue; g_hash_table_iter_next(&i, NULL, &queue);)
		if (((struct queue *)queue)->bytes > found->bytes)
			found = queue;
	return found;
}

static void set_deadline(struct backlog *b)
{
	if (oldest(b))
		alarm_set(&b->deadline, oldest(b)->user.time_ns + BACKLOG_MAX_WAIT_NS);
	else
		alarm_clear(&b->deadline);
}

void backlog_flush(struct backlog *b, uint64_t before_ns)
{
	while (oldest(b) && oldest(b)->user.time_ns < before_ns)
		force_oldest_of(b, g_hash_table_lookup(b->by_process, oldest(b)->process));
	backlog_retry(b);
}

/* Flushes a whole second of samples at a time. Otherwise a table that never arrives would cost a
 * wake-up for each sample. */
static void on_deadline(void *backlog)
{
	backlog_flush(backlog, oldest(backlog)->user.time_ns + NSEC_PER_SEC);
}

struct backlog *backlog_new(sd_event *event, size_t max_bytes, backlog_fn *record, void *context)
{
	struct backlog *b = g_new(struct backlog, 1);
	*b = (struct backlog){
		.by_process = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.max_bytes = max_bytes,
		.deadline = {event, on_deadline, b},
		.record = record,
		.context = context,
	};
	return b;
}

void backlog_free(struct backlog *b)
{
	if (!b)
		return;
	backlog_flush(b, UINT64_MAX);
	g_hash_table_unref(b->by_process);
	g_free(b);
}

void backlog_submit(struct backlog *b, const struct sample *sample)
{
	struct queue *queue =
		b->all.length ? g_hash_table_lookup(b->by_process, sample->process) : NULL;
	if (!queue && b->record(b->context, sample, !sample->process))
		return;
	if (!queue) {
		queue = g_new0(struct queue, 1);
		g_hash_table_insert(b->by_process, sample->process, queue);
	}
	struct waiting *w = waiting_new(sample);
	const struct waiting *last = g_queue_peek_tail(&queue->samples);
	if (!last || last->sample.space != sample->space)
		w->space_bytes = space_bytes(sample->space);
	g_queue_push_tail_link(&queue->samples, &w->in_process);
	g_queue_push_tail_link(&b->all, &w->in_all);
	queue->bytes += w->bytes + w->space_bytes;
	b->bytes += w->bytes + w->space_bytes;

	bool changed = b->all.length == 1 || b->bytes > b->max_bytes;
	while (b->bytes > b->max_bytes)
		force_oldest_of(b, largest(b));
	if (changed)
		set_deadline(b);
}

bool backlog_holds(const struct backlog *b, const struct process *process)
{
	return b->all.length && g_hash_table_contains(b->by_process, process);
}

bool backlog_is_empty(const struct backlog *b)
{
	return b->all.length == 0;
}

void backlog_visit(struct backlog *b,
		   bool (*visit)(void *context, const struct sample *sample, bool is_first),
		   void *context)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, b->by_process);
	for (gpointer queue; g_hash_table_iter_next(&i, NULL, &queue);) {
		const GList *link = ((struct queue *)queue)->samples.head;
		while (link && visit(context, &((struct waiting *)link->data)->sample, !link->prev))
			link = link->next;
	}
}

void backlog_recount(struct backlog *b)
{
	for (GList *link = b->all.head; link; link = link->next) {
		struct waiting *w = link->data;
		size_t added =
			w->sample.kept ? step_log_bytes(&w->sample.kept->log) - w->log_bytes : 0;
		if (!added)
			continue;
		struct queue *queue = g_hash_table_lookup(b->by_process, w->sample.process);
		w->log_bytes += added;
		w->bytes += added;
		queue->bytes += added;
		b->bytes += added;
	}
	while (b->bytes > b->max_bytes)
		force_oldest_of(b, largest(b));
	set_deadline(b);
}

void backlog_retry(struct backlog *b)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, b->by_process);
	for (gpointer queue; g_hash_table_iter_next(&i, NULL, &queue);) {
		while (take_oldest(b, queue, false))
			continue;
		if (!((struct queue *)queue)->samples.length)
			g_hash_table_iter_remove(&i);
	}
	set_deadline(b);
}

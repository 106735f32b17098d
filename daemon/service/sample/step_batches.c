#include "service/sample/step_batches.h"

#include <sys/uio.h>

#include "runtime/common/copy_stepper.h"
#include "runtime/common/page_cache.h"
#include "track/files/foreign.h"
#include "track/runtime_file.h"

/* The older a stack is, the likelier it is that other code has taken the place of its own. That
 * does not hold for a thread that still waits with the same stack, which keeps its code alive. */
#define MAX_AGE_NS (3 * NSEC_PER_SEC)
#define MAX_ROUNDS 16
/* A batch keeps its copies alive even if the backlog gives them up. */
#define MAX_BATCH_BYTES (2 << 20)
#define MAX_BATCHES 4
/* A batch that has taken this long is stuck, as on a page of a mount that does not answer. Samples
 * do not wait for it, and others start beside it, up to a second limit. */
#define STUCK_NS (2 * MAX_AGE_NS)
#define MAX_BATCHES_WITH_STUCK 32

struct item {
	struct kept_copy *kept; /* The worker reads only the copy and the log. */
	pid_t tid;
	uint64_t time_ns;
	struct unwind_state from;
	bool is_first_round, is_stepped, is_waiting, is_stale;
	struct step_log log;
};

struct batch {
	struct lane_job job;
	struct step_batches *all;
	struct process *process;
	struct runtime_file *file;
	struct mapping_entry *mappings;
	GArray *items;
	size_t n_bytes;
	struct page_cache memory;
	GPtrArray *descriptions;
	uint64_t finished_ns;
	struct copy_stepper stepper;
};

static bool is_fresh(uint64_t time_ns)
{
	return clock_ns(CLOCK_MONOTONIC) < time_ns + MAX_AGE_NS;
}

static bool is_stuck(uint64_t started_ns)
{
	return started_ns && clock_ns(CLOCK_MONOTONIC) > started_ns + STUCK_NS;
}

static unsigned count_stuck(const struct step_batches *b)
{
	unsigned n = 0;
	for (const GList *l = b->running.head; l; l = l->next)
		n += is_stuck(((const struct process *)l->data)->stepping_ns);
	return n;
}

static bool has_room(const struct step_batches *b)
{
	return b->running.length < MIN(count_stuck(b) + MAX_BATCHES, MAX_BATCHES_WITH_STUCK);
}

bool step_batches_want(const struct step_batches *b, const struct sample *sample,
		       const struct unwind_state *state)
{
	struct kept_copy *kept = sample->kept;
	if (is_stuck(sample->process->stepping_ns) || count_stuck(b) >= MAX_BATCHES_WITH_STUCK)
		return false;
	if (kept && kept->is_in_batch)
		return true;
	if ((!is_fresh(sample->user.time_ns) && !sample->wait.off_ns) ||
	    (kept && kept->n_rounds >= MAX_ROUNDS))
		return false;
	/* The first round starts from the copy's own registers. */
	if (kept && kept->n_rounds) {
		kept->is_due = true;
		kept->from = *state;
	}
	return true;
}

/* Shows that the process is there and that reading it does not block, and finds a thread through
 * which it can be read. Its main thread may have ended. */
static bool open_memory(struct batch *b)
{
	const struct item *last = &g_array_index(b->items, struct item, b->items->len - 1);
	const pid_t tids[] = {b->memory.pid, last->tid};
	for (size_t i = 0; i < G_N_ELEMENTS(tids); i++) {
		char byte;
		struct iovec local = {&byte, 1}, remote = {NULL, 1};
		if (foreign_read_memory(tids[0], tids[i], &byte, 1, 0) < 0)
			continue;
		if (process_vm_readv(tids[i], &local, 1, &remote, 1, 0) >= 0 || errno == EFAULT) {
			b->memory.pid = tids[i];
			return true;
		}
	}
	return false;
}

/* A sample does not say when its thread began. The kernel takes longer than four seconds to come
 * round to the same id, so the upper half of the time tells two such threads apart. */
static uint64_t thread_id_of(const struct batch *b, const struct item *item)
{
	return (item->tid == b->process->pid ? 0 : item->time_ns >> 32 << 32) | (uint32_t)item->tid;
}

static void run_batch(struct lane_job *job)
{
	struct batch *b = (struct batch *)job;
	b->memory.has_failed = !open_memory(b);
	host_bpf_begin(page_cache_read, &b->memory, b->descriptions);
	for (guint i = 0; i < b->items->len && !b->memory.has_failed &&
			  host_bpf_record_bytes() < HOST_MAX_RECORD_BYTES / 4;
	     i++) {
		struct item *item = &g_array_index(b->items, struct item, i);
		item->is_stale =
			!is_fresh(item->time_ns) &&
			!(item->is_waiting &&
			  copy_stepper_is_current(item->kept->stack, page_cache_read, &b->memory));
		if (item->is_stale)
			continue;
		b->stepper.scratch.stepping.is_waiting = item->is_waiting;
		copy_stepper_run(&b->stepper, item->kept->stack, thread_id_of(b, item), &item->from,
				 item->is_first_round ? NULL : &item->kept->log, &item->log);
		item->is_stepped = !b->memory.has_failed;
	}
	page_cache_clear(&b->memory);
	b->finished_ns = clock_ns(CLOCK_MONOTONIC);
}

static void finish_batch(struct lane_job *job)
{
	struct step_batches *all = ((struct batch *)job)->all;
	g_queue_push_tail(&all->finished, job);
	all->on_news(all->context);
}

static void list_mappings(struct batch *b, const struct space *space)
{
	b->mappings = g_new(struct mapping_entry, space->mappings->len);
	for (guint i = 0; i < space->mappings->len; i++) {
		const struct mapping *m = space_mapping(space, i);
		const struct object *o = mapping_object(m);
		b->mappings[i] = (struct mapping_entry){
			m->start, m->end, m->offset, .table = o && o->runtime == b->file,
			.kind = mapping_is_jit(m) ? MAPPING_JIT : MAPPING_TABLE};
	}
	b->stepper.scratch.mappings = b->mappings;
	b->stepper.scratch.n_mappings = space->mappings->len;
}

static struct batch *batch_new(struct step_batches *all, struct process *process)
{
	const struct runtime_process *found = process_find_walker(process, WALKER_STEPS);
	struct batch *b = g_new0(struct batch, 1);
	b->job = (struct lane_job){run_batch, finish_batch};
	b->all = all;
	b->process = process_ref(process);
	b->stepper.file = b->file = runtime_file_ref(found->file);
	b->items = g_array_new(FALSE, FALSE, sizeof(struct item));
	b->descriptions = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	b->memory =
		(struct page_cache){process->pid, found->is_on_server ? foreign_read_memory : NULL,
				    found->text_start, found->text_end};
	b->stepper.scratch.runtime = runtime_set_entry(found);
	b->stepper.salt =
		copy_stepper_salt(all->runtimes->program->control->runtime_epoch, process);
	process->stepping_ns = clock_ns(CLOCK_MONOTONIC);
	g_queue_push_tail(&all->running, process);
	return b;
}

struct gathering {
	struct step_batches *all;
	struct batch *batch; /* For the process that is being visited, or NULL. */
	const struct space *space;
};

static void push_batch(struct gathering *g)
{
	if (!g->batch)
		return;
	list_mappings(g->batch, g->space);
	lane_push(g->all->lane, &g_steal_pointer(&g->batch)->job);
}

static bool gather(void *gathering, const struct sample *sample, bool is_first)
{
	struct gathering *g = gathering;
	struct process *p = sample->process;
	if (is_first) {
		push_batch(g);
		if (p->stepping_ns || !runtime_set_can_step(p) || !has_room(g->all))
			return false;
	}
	struct kept_copy *kept = sample->kept;
	if (!kept || !kept->is_due)
		return true;
	if (!g->batch)
		g->batch = batch_new(g->all, p);
	g->space = sample->space->complete ? sample->space : process_last_space(p);
	kept->is_in_batch = true;
	struct item item = {kept_copy_ref(kept),  sample->tid,
			    sample->user.time_ns, kept->from,
			    !kept->n_rounds,      .is_waiting = sample->wait.off_ns != 0};
	g_array_append_val(g->batch->items, item);
	g->batch->n_bytes += kept->stack.size;
	return g->batch->n_bytes < MAX_BATCH_BYTES;
}

void step_batches_start(struct step_batches *b)
{
	struct gathering g = {b};
	backlog_visit(b->backlog, gather, &g);
	push_batch(&g);
}

static void apply_batch(struct batch *b)
{
	struct process *p = b->process;
	bool is_void = process_was_replaced(p, b->finished_ns);
	for (guint i = 0; i < b->descriptions->len && !is_void; i++) {
		GBytes *record = b->descriptions->pdata[i];
		code_catalog_add(b->all->runtimes->catalog, g_bytes_get_data(record, NULL),
				 g_bytes_get_size(record));
	}
	for (guint i = 0; i < b->items->len; i++) {
		struct item *item = &g_array_index(b->items, struct item, i);
		struct kept_copy *kept = item->kept;
		kept->is_in_batch = false;
		if (item->is_stepped && !is_void) {
			step_log_clear(&kept->log);
			kept->log = item->log;
			kept->is_due = false;
			kept->n_rounds++;
			/* What the code needs besides, such as a script's text, goes with the
			 * process. */
			runtime_set_prepare_raw(
				b->all->runtimes, p,
				&(struct raw_stack){.frames = (const uint64_t *)kept->log.words,
						    .n_frames = kept->log.n_words,
						    .is_stepped = true});
		} else {
			step_log_clear(&item->log);
			if (is_void || b->memory.has_failed || item->is_stale) {
				kept->is_due = false;
				kept->n_rounds = MAX_ROUNDS;
			}
		}
		kept_copy_unref(kept);
	}
	p->stepping_ns = 0;
	g_queue_remove(&b->all->running, p);
	process_unref(p);
	runtime_file_unref(b->file);
	g_array_unref(b->items);
	g_ptr_array_unref(b->descriptions);
	g_free(b->mappings);
	g_free(b);
}

void step_batches_apply(struct step_batches *b)
{
	if (!b->finished.length)
		return;
	while (b->finished.length)
		apply_batch(g_queue_pop_head(&b->finished));
	backlog_recount(b->backlog);
}

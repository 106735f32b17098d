/* A capture has three steps. First the resolver inspects the process, which shows whether it has a
 * runtime whose stack must be walked too. Then a thread of the lane copies the stack, since reading
 * another process's memory can block. Last, the copy goes to the reader as if it were a sample from
 * the ring.
 *
 * The thread is not stopped for the copy, so it may wake up and change its stack meanwhile. The
 * ring is therefore drained before each delivery: if the wait has ended, that is known by then, and
 * open_waits_begin() discards the stack.
 *
 * A capture that is not done within BACKLOG_MAX_WAIT_NS is delivered without a copy, so that its
 * slots can be written. Memory is bounded by telling BPF how many more stacks it may send. */
#include "service/source/wait/captures.h"

#include "kernel/waits.h"
#include "runtime/common/runtime_set.h"
#include "service/loop/budget.h"
#include "service/loop/lane.h"
#include "service/sample/backlog.h"
#include "service/source/wait/waiting_stack.h"
#include "track/files/foreign.h"

/* The most captures in the lane at once. Each holds a copy of a stack in memory. */
#define MAX_COPYING 32
/* The memory that a thread needs until its stack is recorded: in the scan's output, here, and as an
 * open wait. */
#define THREAD_BYTES 1440

struct capture {
	struct lane_job job;
	struct captures *all;
	GList link;        /* In `undone`. */
	GPtrArray *drafts; /* NULL once the resolver has the sample. */

	/* The runtime whose stack is to be walked too, if `has_walker`. */
	bool has_walker, is_on_server;
	struct runtime_entry runtime;
	uint64_t runtime_epoch;

	GBytes *copy;
	GPtrArray *descriptions;
	struct runtime_ref beside;

	uint32_t n_kernel_frames;
	struct waiting_stack thread;
	uint64_t kernel_frames[];
};

struct captures {
	struct program *program;
	struct reader *reader;
	size_t max_undone;
	struct lane *lane;
	GQueue undone; /* The captures not yet delivered, oldest first. */
	GQueue ready;  /* The captures that are waiting for room in the lane. */
	struct alarm deadline;
};

static void announce_room(const struct captures *all)
{
	waits_allow_stacks(all->program,
			   all->max_undone - MIN(all->undone.length, all->max_undone));
}

static void capture_free(struct capture *c)
{
	g_clear_pointer(&c->copy, g_bytes_unref);
	g_clear_pointer(&c->descriptions, g_ptr_array_unref);
	g_free(c);
}

static void set_deadline(struct captures *all)
{
	const struct capture *oldest = g_queue_peek_head(&all->undone);
	if (oldest)
		alarm_set(&all->deadline, oldest->thread.record.time_ns + BACKLOG_MAX_WAIT_NS);
	else
		alarm_clear(&all->deadline);
}

/* Hands the sample to the reader, and releases the drafts. The ring must just have been drained, so
 * that a wait which has ended since the scan is known to have ended. */
static void deliver(struct capture *c, bool with_copy)
{
	struct captures *all = c->all;
	struct sample_record record = c->thread.record;
	record.time_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t pc = c->thread.state.pc;
	struct ring_sample sample = {
		.record = &record,
		.kernel = {c->kernel_frames, c->n_kernel_frames},
		.user = {&pc, record.end != WALK_NO_USER},
	};
	if (with_copy) {
		sample.copy = g_bytes_get_data(c->copy, &sample.copy_size);
		record.beside = c->beside;
	}
	for (guint i = 0; with_copy && i < c->descriptions->len; i++) {
		GBytes *bytes = c->descriptions->pdata[i];
		resolver_add_description(reader_resolver(all->reader),
					 g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	}
	reader_add(all->reader, &sample);

	g_queue_unlink(&all->undone, &c->link);
	announce_room(all);
	set_deadline(all);
	g_autoptr(GPtrArray) drafts = g_steal_pointer(&c->drafts);
	for (guint i = 0; i < drafts->len; i++)
		draft_release(drafts->pdata[i]);
}

/* Delivers the overdue captures without a copy of the stack. A process can block a reader of its
 * memory for ever. */
static void on_deadline(void *captures)
{
	struct captures *all = captures;
	reader_drain(all->reader);
	uint64_t before_ns = clock_ns(CLOCK_MONOTONIC) - BACKLOG_MAX_WAIT_NS;
	for (struct capture *c;
	     (c = g_queue_peek_head(&all->undone)) && c->thread.record.time_ns <= before_ns;) {
		deliver(c, false);
		if (g_queue_remove(&all->ready, c))
			capture_free(c);
	}
}

static void run_capture(struct lane_job *job)
{
	struct capture *c = (struct capture *)job;
	c->copy = waiting_stack_copy(&c->thread, foreign_read_memory);
	c->descriptions = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	/* The successful copy has shown that reading the process's memory does not block. */
	if (c->has_walker && c->copy)
		c->beside = host_walker_run(&c->runtime, c->runtime_epoch, &c->thread,
					    c->is_on_server ? foreign_read_memory : NULL,
					    c->descriptions);
}

static void start_copying(struct captures *all)
{
	while (all->ready.length && lane_n_jobs(all->lane) < MAX_COPYING)
		lane_push(all->lane, g_queue_pop_head(&all->ready));
}

static void finish_capture(struct lane_job *job)
{
	struct capture *c = (struct capture *)job;
	struct captures *all = c->all;
	if (c->drafts) {
		reader_drain(all->reader);
		deliver(c, c->copy != NULL);
	}
	capture_free(c);
	start_copying(all);
}

/* Called when the process has been inspected. Only then is it known which runtime it has. */
static void on_prepared(void *capture, struct process *process)
{
	struct capture *c = capture;
	if (!c->drafts) {
		capture_free(c);
		return;
	}
	const struct runtime_process *found =
		process ? process_find_walker(process, WALKER_BESIDE) : NULL;
	c->has_walker = found && found->is_described && found->runtime->walk_waiting;
	if (c->has_walker) {
		c->runtime = runtime_set_entry(found);
		c->is_on_server = found->is_on_server;
	}
	c->runtime_epoch = c->all->program->control->runtime_epoch;
	g_queue_push_tail(&c->all->ready, c);
	start_copying(c->all);
}

void captures_start(struct captures *all, const struct waiting_thread *thread, GPtrArray *drafts)
{
	const struct waiting_stack *stack = (const struct waiting_stack *)(thread + 1);
	size_t frames_size = thread->size - sizeof(*thread) - sizeof(*stack);
	struct capture *c = g_malloc(sizeof(*c) + frames_size);
	*c = (struct capture){
		.job = {run_capture, finish_capture},
		.all = all,
		.link.data = c,
		.drafts = drafts,
		.n_kernel_frames = frames_size / sizeof(uint64_t),
		.thread = *stack,
	};
	for (uint32_t i = 0; i < c->n_kernel_frames; i++)
		c->kernel_frames[i] = ((const uint64_t *)(stack + 1))[i] - 1;
	for (guint i = 0; i < drafts->len; i++)
		draft_hold(drafts->pdata[i]);
	g_queue_push_tail_link(&all->undone, &c->link);
	announce_room(all);
	if (all->undone.length == 1)
		set_deadline(all);

	if (stack->record.end == WALK_UNKNOWN_CODE && stack->record.pid) {
		reader_prepare(all->reader, &stack->record, stack->state.pc, on_prepared, c);
	} else {
		deliver(c, false);
		capture_free(c);
	}
}

struct captures *captures_new(const struct daemon_parts *parts, struct program *program,
			      struct reader *reader)
{
	struct captures *all = g_new(struct captures, 1);
	*all = (struct captures){program, reader,
				 BUDGET_CAPTURES(parts->settings->memory_limit_bytes) /
					 THREAD_BYTES,
				 lane_new(parts->event, "captures", 2),
				 .deadline = {parts->event, on_deadline, all}};
	announce_room(all);
	return all;
}

void captures_free(struct captures *all)
{
	if (!all)
		return;
	lane_free_or_leave(all->lane);
	alarm_clear(&all->deadline);
	g_free(all);
}

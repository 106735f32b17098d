/* Completes a sample's stack and puts it into its drafts, or sends for what that takes: a look at
 * the process, or an unwind table. */
#include "service/disk/symbol_saver.h"
#include "service/loop/budget.h"
#include "service/sample/resolver_state.h"
#include "service/sample/wait_reason.h"
#include "track/files/trouble.h"
#include "track/inspection.h"
#include "track/process_maps.h"

#define LOOK_AHEAD_GAP_NS (50 * NSEC_PER_MSEC)
#define RUNTIME_RETRY_NS (50 * NSEC_PER_MSEC)

struct inspection_job {
	struct lane_job job;
	struct resolver *resolver;
	struct inspection *inspection;
	struct elf_options *options;
};

static void run_inspection(struct lane_job *job)
{
	struct inspection_job *j = (struct inspection_job *)job;
	inspection_run(j->inspection, j->options);
}

static void finish_inspection(struct lane_job *job)
{
	struct resolver *r = ((struct inspection_job *)job)->resolver;
	g_queue_push_tail(&r->inspected, job);
	resolver_announce(r);
}

void resolver_apply_inspections(struct resolver *r)
{
	for (struct inspection_job *j; (j = g_queue_pop_head(&r->inspected)); g_free(j)) {
		r->inspection_bytes -= inspection_bytes(j->inspection);
		inspection_finish(j->inspection, &r->processes, r->objects);
		helpers_drop_options(j->options);
		r->runtimes.generation++;
	}
}

/* A helper that hangs would otherwise hold back every slot for as long as samples may wait. */
static bool is_worth_waiting(uint64_t asked_ns)
{
	return clock_ns(CLOCK_MONOTONIC) < asked_ns + BACKLOG_MAX_WAIT_NS;
}

/* Returns whether it is worth waiting for. `closed`, which may be NULL, is to be opened again. */
static bool inspect(struct resolver *r, struct process *p, struct space *space,
		    const struct mapping *closed, const struct sample *sample)
{
	/* After trouble the samples go on without, while it is tried again now and then. */
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	if (p->inspecting)
		return !p->trouble && is_worth_waiting(p->inspection_asked_ns);
	if (r->closing || (p->trouble && now_ns < p->inspection_asked_ns + TROUBLE_RETRY_NS))
		return false;
	/* Its turn comes when another has finished. */
	if (r->inspection_bytes > BUDGET_INSPECTIONS(r->memory_limit_bytes))
		return !p->trouble;
	p->inspection_asked_ns = now_ns;
	struct inspection_job *j = g_new(struct inspection_job, 1);
	*j = (struct inspection_job){{run_inspection, finish_inspection},
				     r,
				     inspection_new(p, space,
						    p == sample->process ? sample->tid : 0,
						    r->runtimes.shared),
				     helpers_take_options(r->parts->helpers)};
	if (closed)
		inspection_reopen(j->inspection, closed);
	r->inspection_bytes += inspection_bytes(j->inspection);
	lane_push(r->inspections, &j->job);
	return !p->trouble;
}

static bool reopen(struct resolver *r, const struct mapping *m, const struct sample *sample)
{
	return m->file->missed_by != sample->process->serial &&
	       inspect(r, sample->process, sample->space, m, sample);
}

/* Returns whether what is lacking is now on its way. */
static bool fetch(struct resolver *r, const struct need *need, const struct sample *sample)
{
	if (r->closing)
		return false;
	if (need->what == NEED_INSPECTION)
		return inspect(r, need->process, need->space, NULL, sample);
	struct object *o = need->object;
	if (o->opening || o->table_state == TABLE_LOADING) {
		table_loader_load(r->loader, o);
		return !o->table_trouble && is_worth_waiting(o->table_asked_ns);
	}
	/* A stack ends at the code whose table it lacks. */
	return reopen(r, r->stack.frames[r->stack.n_frames - 1].mapping, sample);
}

/* Returns false if the sample should wait for a file to be opened again. */
static bool save_names(struct resolver *r, const struct sample *sample, const struct draft *d,
		       bool must)
{
	for (uint32_t i = 0; i < r->stack.n_frames && !r->closing; i++) {
		const struct mapping *m = r->stack.frames[i].mapping;
		struct object *o = m ? mapping_object(m) : NULL;
		if (!o || target_set_has(&o->saved, d->target_id))
			continue;
		/* The debug files that count are those in this process's own container. */
		bool is_own = o->opening && (!o->is_on_several_overlays ||
					     o->opening->process_serial == sample->process->serial);
		if (!is_own && reopen(r, m, sample) && !must)
			return false;
		if (o->opening)
			symbol_saver_save_as(r->parts->symbol_saver, o, d->target, d->target_id,
					     is_own);
	}
	return true;
}

/* What has kept the stack from being whole or named, and may pass; or 0. */
static int find_trouble(const struct resolver *r, const struct sample *sample)
{
	int trouble = sample->process ? sample->process->trouble : 0;
	for (uint32_t i = 0; i < r->stack.n_frames && !trouble; i++) {
		const struct mapping *m = r->stack.frames[i].mapping;
		const struct object *o = m ? mapping_object(m) : NULL;
		trouble = o ? o->table_trouble ?: o->names_trouble : 0;
	}
	return trouble;
}

/* Leaves the user stack in r->stack, and returns whether that is as good as it will get. */
static bool resolve(struct resolver *r, const struct sample *sample)
{
	struct process *process = sample->process;
	if (!process) {
		/* Of a task outside our pid namespace, nothing can be known. */
		r->stack.n_frames = MIN(sample->user.n_frames, 1);
		r->stack.frames[0] = (struct user_frame){0};
		r->stack.end =
			sample->user.end == WALK_NO_USER ? STACK_KERNEL_ONLY : STACK_CUT_UNMAPPED;
		return true;
	}
	struct need need = user_stack_resolve(process, sample->space, &sample->user, &r->stack);
	bool runtime_asks = runtime_set_discover(&r->runtimes, process);
	if (!process->published || (r->stack.bpf_is_behind && need.what == NEED_NOTHING))
		mapping_publisher_want(&r->publisher, process);
	if (need.what != NEED_NOTHING)
		return !fetch(r, &need, sample);
	/* The sample does not wait for these. But nothing else would find out that the trouble is
	 * over, or that a runtime has started up. */
	if (process->trouble ||
	    (runtime_asks &&
	     sample->user.time_ns > process->inspection_asked_ns + RUNTIME_RETRY_NS))
		inspect(r, process, sample->space, NULL, sample);
	return true;
}

static struct wait_label label_wait(const struct resolver *r, const struct sample *sample)
{
	if (!sample->wait.off_ns)
		return (struct wait_label){0};
	struct wait_info wait = sample->wait;
	wait_reason_undo_restart(&wait, sample->kernel_frames, sample->n_kernel_frames,
				 r->kernel_names);
	bool is_global_lock =
		sample->process && runtime_set_is_global_lock(sample->process, wait.arguments[0]);
	return (struct wait_label){wait_reason(&wait, is_global_lock), sample->wait.waker_name,
				   wait.waker_tid};
}

bool resolver_record_sample(void *resolver, const struct sample *sample, bool must)
{
	struct resolver *r = resolver;
	if (!resolve(r, sample) && !must)
		return false;
	for (uint32_t i = 0; i < sample->n_portions; i++)
		if (!save_names(r, sample, sample->portions[i].draft, must))
			return false;

	const char *hints[3] = {[2] = process_maps_note(sample->process, r->stack.end)};
	int trouble = find_trouble(r, sample);
	if (trouble)
		hints[0] = trouble_describe(trouble);
	else if (sample->process)
		runtime_set_advise(sample->process, &r->stack, hints);
	struct runtime_outcome outcomes[N_WALKER_STYLES] = {0};
	if (sample->process)
		runtime_set_complete(&r->runtimes, sample->process, &sample->user, &sample->beside,
				     &r->stack, outcomes);
	struct draft_sample resolved = {label_wait(r, sample), &r->stack, sample->kernel_frames,
					sample->n_kernel_frames, r->kernel_names};
	for (uint32_t i = 0; i < sample->n_portions; i++) {
		struct draft *d = sample->portions[i].draft;
		draft_add(&sample->portions[i], &resolved);
		for (const struct runtime_outcome *o = outcomes; o < outcomes + N_WALKER_STYLES;
		     o++) {
			if (o->unread && !sample->wait.off_ns)
				slot_values_count(&d->slot->values, o->unread->unread_counter, 1);
			if (o->note)
				slot_add_note(d->slot, d->tables, o->note);
		}
		for (size_t n = 0; n < G_N_ELEMENTS(hints); n++)
			if (hints[n])
				slot_add_note(d->slot, d->tables, hints[n]);
	}
	if (sample->on_recorded)
		sample->on_recorded(sample->context, sample->process);
	return true;
}

/* While a process's samples wait, say for a large table, they ask for nothing else. By the time
 * they do it may have ended, and taken its newer libraries and its perf map along. */
void resolver_look_ahead(struct resolver *r, const struct sample *sample)
{
	struct process *p = sample->process;
	if (!backlog_holds(r->backlog, p) || sample->user.time_ns < p->next_look_ns)
		return;
	p->next_look_ns = sample->user.time_ns + LOOK_AHEAD_GAP_NS;
	inspect(r, p, sample->space, NULL, sample);
}

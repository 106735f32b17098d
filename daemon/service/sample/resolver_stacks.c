/* Completes a sample's stack and adds it to its drafts. If something is missing, this starts the
 * job that provides it (an inspection of the process, or the loading of an unwind table) and lets
 * the sample wait.
 *
 * The backlog calls resolver_record_sample() again for a waiting sample whenever a job has
 * finished, and each attempt starts from the beginning. So nothing is added to a draft until it is
 * certain that the sample need not wait any longer. Samples do not wait for a process or a table
 * that has met trouble, which means a temporary failure such as a stalled mount
 * (track/files/trouble.h). They are recorded with a note, while the job is retried. */
#include "service/disk/symbol_saver.h"
#include "service/loop/budget.h"
#include "service/sample/resolver_state.h"
#include "service/sample/wait_reason.h"
#include "track/files/trouble.h"
#include "track/generated_memo.h"
#include "track/inspection.h"
#include "track/process_maps.h"

#define LOOK_AHEAD_GAP_NS (50 * NSEC_PER_MSEC)
#define RUNTIME_RETRY_NS (50 * NSEC_PER_MSEC)
#define STARTING_GAP_NS (15 * NSEC_PER_MSEC)
#define MAX_STARTING_NS NSEC_PER_SEC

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

/* Returns whether samples should still wait for a job that was started at `asked_ns`. Without this
 * limit, a helper that hangs would delay every slot by the backlog's longest wait. */
static bool is_worth_waiting(uint64_t asked_ns)
{
	return clock_ns(CLOCK_MONOTONIC) < asked_ns + BACKLOG_MAX_WAIT_NS;
}

/* Starts an inspection of the process, unless one is running or none may start now. Returns whether
 * the sample should wait. `closed` is NULL, or a mapping whose file the inspection should
 * reopen. */
static bool inspect(struct resolver *r, struct process *p, struct space *space,
		    const struct mapping *closed, const struct sample *sample)
{
	/* After trouble, samples are recorded without waiting, and the inspection is retried every
	 * TROUBLE_RETRY_NS. */
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	if (p->inspecting)
		return !p->trouble && is_worth_waiting(p->inspection_asked_ns);
	if (r->closing || (p->trouble && now_ns < p->inspection_asked_ns + TROUBLE_RETRY_NS))
		return false;
	/* Over budget. The sample is tried again when another inspection has finished. */
	if (r->inspection_bytes > BUDGET_INSPECTIONS(r->memory_limit_bytes))
		return !p->trouble;
	p->inspection_asked_ns = now_ns;
	struct inspection_job *j = g_new(struct inspection_job, 1);
	*j = (struct inspection_job){{run_inspection, finish_inspection},
				     r,
				     inspection_new(p, space,
						    p == sample->process ? sample->tid : 0,
						    r->code.pages, r->runtimes.shared),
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

/* Returns whether the runtime that walks in steps was found after the last inspection began. */
static bool is_stepper_uninspected(const struct process *p)
{
	const struct runtime_process *found = process_find_walker(p, WALKER_STEPS);
	return found && p->inspection_asked_ns < found->found_ns;
}

/* Has the ring drained and the backlog retried soon, though nothing else may wake the daemon. */
static void look_again_soon(struct resolver *r)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	if (r->closing || now_ns < r->next_look_ns)
		return;
	r->next_look_ns = now_ns + STARTING_GAP_NS;
	alarm_set(&r->look, r->next_look_ns);
}

/* A runtime runs some code before it can be described. Those samples wait for a little while. */
static bool fetch_steps(struct resolver *r, const struct need *need, const struct sample *sample)
{
	struct process *p = sample->process;
	if (runtime_set_can_step(p))
		return step_batches_want(&r->steps, sample, &need->state);
	if (p->inspecting || is_stepper_uninspected(p))
		return inspect(r, p, sample->space, NULL, sample);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	if (p->exited_ns || p->replaced_ns || p->trouble ||
	    now_ns > sample->user.time_ns + MAX_STARTING_NS)
		return false;
	if (now_ns >= p->inspection_asked_ns + STARTING_GAP_NS)
		return inspect(r, p, sample->space, NULL, sample);
	look_again_soon(r);
	return true;
}

/* Requests the inspection, steps or unwind table that the sample lacks. Returns whether the sample
 * should wait for it. */
static bool fetch(struct resolver *r, const struct need *need, const struct sample *sample)
{
	if (r->closing)
		return false;
	if (need->what == NEED_INSPECTION)
		return inspect(r, need->process, need->space, NULL, sample);
	if (need->what == NEED_STEPS)
		return fetch_steps(r, need, sample);
	struct object *o = mapping_object(need->mapping);
	if (o->opening || o->table_state == TABLE_LOADING) {
		table_loader_load(r->loader, o);
		return !o->table_trouble && is_worth_waiting(o->table_asked_ns);
	}
	return reopen(r, need->mapping, sample);
}

/* Has a symbol file saved for each object in the stack that the draft's target has none for.
 * Returns false if the sample should wait for a file to be reopened. */
static bool save_names(struct resolver *r, const struct sample *sample,
		       const struct portion *portion, bool must)
{
	const struct draft *d = portion->draft;
	uint64_t home = slot_owner_of(d->tables, portion->thread)->home;
	for (uint32_t i = 0; i < r->stack.n_frames && !r->closing; i++) {
		const struct mapping *m = r->stack.frames[i].mapping;
		struct object *o = m ? mapping_object(m) : NULL;
		if (!o)
			continue;
		if (target_set_has(&o->saved, d->target_id)) {
			if (o->is_layered && home)
				symbol_saver_search_image(r->parts->symbol_saver, o, d->target,
							  d->target_id, home, sample->tid);
			continue;
		}
		/* Debug files must come from this process's own container, and the object may have
		 * been opened through another. */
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

/* Returns the temporary error that has kept the stack from being unwound or symbolized, or 0. */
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

static struct need walk(struct resolver *r, const struct sample *sample, bool may_wait_for_steps)
{
	struct raw_stack raw = sample->user;
	raw.may_wait_for_steps = may_wait_for_steps && runtime_set_has_step(sample->process);
	return user_stack_resolve(&r->code, sample->process, sample->space, &raw, &r->stack);
}

/* Resolves the user stack into r->stack. Returns false if waiting could improve it. */
static bool resolve(struct resolver *r, const struct sample *sample, bool must)
{
	struct process *process = sample->process;
	if (!process) {
		/* Either there is no user stack, or the task is outside our pid namespace and
		 * nothing can be known about it. */
		r->stack.n_frames = MIN(sample->user.n_frames, 1);
		r->stack.frames[0] = (struct user_frame){0};
		r->stack.end =
			sample->user.end == WALK_NO_USER ? STACK_KERNEL_ONLY : STACK_CUT_UNMAPPED;
		return true;
	}
	const struct runtime_process *stepper = process_find_walker(process, WALKER_STEPS);
	struct need need = walk(r, sample, !must);
	bool runtime_asks = runtime_set_discover(&r->runtimes, process);
	if (stepper != process_find_walker(process, WALKER_STEPS))
		need = walk(r, sample, !must);
	bool waits = need.what != NEED_NOTHING && fetch(r, &need, sample);
	if (need.what == NEED_STEPS && !waits) {
		need = walk(r, sample, false);
		waits = need.what != NEED_NOTHING && fetch(r, &need, sample);
	}
	if (runtime_set_update_awaited(&r->runtimes, process, r->drained_ns) ||
	    !process->published || (r->stack.bpf_is_behind && need.what == NEED_NOTHING))
		mapping_publisher_want(&r->publisher, process);
	if (runtime_asks && is_stepper_uninspected(process))
		inspect(r, process, sample->space, NULL, sample);
	/* BPF wakes the daemon only now and then for copies, and the last ones of a short process
	 * would come too late. */
	if (waits && sample->user.copy && !sample->wait.off_ns && runtime_set_can_step(process) &&
	    r->drained_ns < process->active_ns + RUNTIME_RETRY_NS)
		look_again_soon(r);
	if (need.what != NEED_NOTHING)
		return !waits;
	/* The sample does not wait for this inspection. But nothing else would find out that the
	 * trouble is over, or that a runtime has finished starting. */
	if (process->trouble ||
	    (runtime_asks &&
	     sample->user.time_ns > process->inspection_asked_ns + RUNTIME_RETRY_NS))
		inspect(r, process, sample->space, NULL, sample);
	return true;
}

/* A waker in the same process may have a whole name. A time of 0 asks for no reading of names. */
static const char *name_waker(const struct sample *sample)
{
	const struct wait_info *w = &sample->wait;
	if (!sample->process || !w->waker_tid)
		return w->waker_name;
	return runtime_set_name_thread(sample->process, (pid_t)w->waker_tid, w->waker_name, 0).name
		       ?: w->waker_name;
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
	const char *reason = wait_reason(&wait, is_global_lock);
	if (sample->process && g_str_equal(reason, WAIT_REASON_LOCK))
		reason = wait_reason_of_futex(runtime_set_judge_futex(sample->process, &r->stack));
	return (struct wait_label){reason, name_waker(sample), wait.waker_tid};
}

/* Returns what a report should say of a cut stack besides the reason, or NULL. */
static const char *note_on_cut(const struct resolver *r, const struct sample *sample)
{
	/* BPF looks at no mappings for a program that it cannot unwind at all. */
	if (sample->user.end == WALK_NO_RULE && !sample->user.mappings_ns)
		return "The stacks of 32-bit programs are not unwound: only the running function "
		       "is shown.";
	if (r->stack.end == STACK_CUT_NO_RULE && sample->process && r->stack.n_frames) {
		const struct mapping *last = r->stack.frames[r->stack.n_frames - 1].mapping;
		if (last && mapping_is_jit(last) &&
		    !generated_has_time(&r->code, sample->process, sample->user.time_ns))
			return "Some stacks are cut because working out the frames of JIT code has "
			       "used up its share of CPU time.";
	}
	return process_maps_note(sample->process, r->stack.end);
}

/* Finds the name that the thread's runtime has for it, or NULL. Returns false if the sample should
 * wait for that. */
static bool find_whole_name(struct resolver *r, const struct sample *sample, const char **ret)
{
	*ret = NULL;
	if (!sample->process || !sample->process->runtimes || !sample->n_portions)
		return true;
	struct thread_naming naming =
		runtime_set_name_thread(sample->process, sample->tid,
					draft_kernel_name(sample->portions), sample->user.time_ns);
	*ret = naming.name;
	return !naming.is_due || sample->process->replaced_ns ||
	       !inspect(r, sample->process, sample->space, NULL, sample) || !naming.should_wait;
}

bool resolver_record_sample(void *resolver, const struct sample *sample, bool must)
{
	struct resolver *r = resolver;
	if (!resolve(r, sample, must) && !must)
		return false;
	if (sample->process && !runtime_set_prepare(&r->runtimes, sample->process, &r->stack) &&
	    inspect(r, sample->process, sample->space, NULL, sample) && !must)
		return false;
	const char *whole_name;
	if (!find_whole_name(r, sample, &whole_name) && !must)
		return false;
	for (uint32_t i = 0; i < sample->n_portions; i++)
		if (!save_names(r, sample, &sample->portions[i], must))
			return false;

	const char *hints[3] = {[2] = note_on_cut(r, sample)};
	int trouble = find_trouble(r, sample);
	if (sample->process)
		runtime_set_claim_compiled(sample->process, &r->stack);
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
		if (!draft_name_thread(&sample->portions[i], whole_name))
			continue;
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

/* Keeps inspecting a process whose samples are waiting, for example for a large unwind table.
 * Samples that are queued behind another request nothing. By the time their turn comes, the process
 * may have exited, and its newer libraries, its generated code and its perf map may be gone. */
void resolver_look_ahead(struct resolver *r, const struct sample *sample)
{
	struct process *p = sample->process;
	if (!backlog_holds(r->backlog, p))
		return;
	if (!sample->wait.off_ns && !runtime_set_has_step(p))
		user_stack_want_code(&r->code, p, sample->space, &sample->user);
	runtime_set_prepare_raw(&r->runtimes, p, &sample->user);
	if (sample->user.time_ns < p->next_look_ns)
		return;
	p->next_look_ns = sample->user.time_ns + LOOK_AHEAD_GAP_NS;
	inspect(r, p, sample->space, NULL, sample);
}

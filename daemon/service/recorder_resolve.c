/* Completes a sample's stack and puts it into its drafts, or sends for what that takes: a look at
 * the process, or an unwind table. */
#include "service/recorder_state.h"
#include "service/wait_reason.h"
#include "track/inspection.h"
#include "track/jit_hint.h"
#include "track/process_maps.h"
#include "track/python_build.h"

#define LOOK_AHEAD_GAP_NS (50 * NSEC_PER_MSEC)
#define MAX_INSPECTIONS 4096

struct inspection_job {
	struct lane_job job;
	struct recorder *recorder;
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
	g_autofree struct inspection_job *j = (struct inspection_job *)job;
	struct recorder *r = j->recorder;
	recorder_catch_up(r);
	inspection_finish(j->inspection, &r->processes, r->objects, &r->jit_budget);
	helpers_drop_options(j->options);
	r->python.generation++;
	recorder_resume_waiting(r);
}

/* A helper that hangs would otherwise hold back every slot for as long as samples may wait. */
static bool is_worth_waiting(uint64_t asked_ns)
{
	return clock_ns(CLOCK_MONOTONIC) < asked_ns + BACKLOG_MAX_WAIT_NS;
}

/* Returns whether what is lacking is now on its way. */
static bool fetch(struct recorder *r, const struct need *need, const struct sample *sample)
{
	if (r->closing)
		return false;
	if (need->what == NEED_TABLE) {
		loader_load(r->loader, need->object);
		return is_worth_waiting(need->object->table_asked_ns);
	}
	if (need->process->inspecting)
		return is_worth_waiting(need->process->inspection_asked_ns);
	if (lane_n_jobs(r->inspections) >= MAX_INSPECTIONS)
		return false;
	need->process->inspection_asked_ns = clock_ns(CLOCK_MONOTONIC);
	pid_t tid = need->process == sample->process ? sample->tid : 0;
	struct inspection_job *j = g_new(struct inspection_job, 1);
	*j = (struct inspection_job){
		{run_inspection, finish_inspection},
		r,
		inspection_new(need->process, need->space, tid, &r->jit_budget),
		helpers_take_options(r->parts.helpers)};
	lane_push(r->inspections, &j->job);
	return true;
}

static void save_names(struct recorder *r, const struct draft *d)
{
	for (uint32_t i = 0; i < r->stack.n_frames && !r->closing; i++) {
		const struct mapping *m = r->stack.frames[i].mapping;
		struct object *object = m ? mapping_object(m) : NULL;
		if (object && !target_set_has(&object->saved, d->target_id))
			namer_save(r->parts.namer, object, d->target, d->target_id);
	}
}

/* Leaves the user stack in r->stack, and returns whether that is as good as it will get. */
static bool resolve(struct recorder *r, const struct sample *sample)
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
	python_discover(&r->python, process);
	if (!process->published || (r->stack.bpf_is_behind && need.what == NEED_NOTHING))
		publisher_want(&r->publisher, process);
	return need.what == NEED_NOTHING || !fetch(r, &need, sample);
}

static struct wait_label label_wait(const struct recorder *r, const struct sample *sample)
{
	if (!sample->wait.off_ns)
		return (struct wait_label){0};
	struct wait_info wait = sample->wait;
	wait_reason_undo_restart(&wait, sample->kernel_frames, sample->n_kernel_frames,
				 r->kernel_names);
	const struct process *p = sample->process;
	uint64_t runtime = p ? p->python_runtime : 0;
	return (struct wait_label){
		wait_reason(&wait, runtime, runtime ? runtime + p->python->facts.runtime_size : 0),
		sample->wait.waker_name, wait.waker_tid};
}

bool recorder_record_sample(void *recorder, const struct sample *sample, bool must)
{
	struct recorder *r = recorder;
	if (!resolve(r, sample) && !must)
		return false;

	const char *hints[3] = {[2] = process_maps_note(sample->process, r->stack.end)};
	if (sample->process)
		jit_hints(sample->process, &r->stack, hints);
	struct python_outcome python = python_complete(sample->process, &sample->python, &r->stack);
	struct draft_sample resolved = {label_wait(r, sample), &r->stack, sample->kernel_frames,
					sample->n_kernel_frames, r->kernel_names};
	for (uint32_t i = 0; i < sample->n_takers; i++) {
		struct draft *d = sample->takers[i].draft;
		draft_add(&sample->takers[i], &resolved);
		save_names(r, d);
		d->slot->summary.n_python_unread += python.has_unread && !sample->wait.off_ns;
		if (python.note)
			slot_add_note(d->slot, d->tables, python.note);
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
void recorder_look_ahead(struct recorder *r, const struct sample *sample)
{
	struct process *p = sample->process;
	if (!backlog_holds(r->backlog, p) || sample->user.time_ns < p->next_look_ns)
		return;
	p->next_look_ns = sample->user.time_ns + LOOK_AHEAD_GAP_NS;
	fetch(r, &(struct need){.what = NEED_INSPECTION, .process = p, .space = sample->space},
	      sample);
}

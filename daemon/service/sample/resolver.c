/* The resolver's entry points. resolver_stacks.c completes and records stacks, and
 * resolver_upkeep.c does the periodic cleanup. */
#include <malloc.h>

#include "kernel/selectors.h"
#include "service/loop/budget.h"
#include "service/sample/resolver_state.h"
#include "track/process_maps.h"

/* Resolves a waiting sample without recording it. As a side effect, this notes the addresses of JIT
 * code that have no name yet. */
static bool survey_sample(void *resolver, const struct sample *sample, bool is_first)
{
	struct resolver *r = resolver;
	if (is_first && !runtime_set_wants_survey(sample->process))
		return false;
	user_stack_resolve(&r->code, sample->process, sample->space, &sample->user, &r->stack);
	return true;
}

static bool note_oldest_stepped(void *time_ns, const struct sample *sample, bool is_first)
{
	uint64_t *oldest_ns = time_ns;
	if (process_find_walker(sample->process, WALKER_STEPS))
		*oldest_ns = MIN(*oldest_ns, sample->user.time_ns);
	return false;
}

void resolver_announce(void *resolver)
{
	struct resolver *r = resolver;
	r->has_news = true;
	r->on_news(r->context);
}

void resolver_settle(struct resolver *r, uint64_t drained_ns)
{
	r->drained_ns = drained_ns;
	/* The catalog keeps an epoch's code for as long as a waiting sample may have its ids. */
	uint64_t settled_ns = drained_ns;
	backlog_visit(r->backlog, note_oldest_stepped, &settled_ns);
	code_catalog_tidy(r->runtimes.catalog, settled_ns);
	if (r->has_news) {
		r->has_news = false;
		resolver_apply_inspections(r);
		step_batches_apply(&r->steps);
		backlog_visit(r->backlog, survey_sample, r);
		backlog_retry(r->backlog);
		processes_make_room(&r->processes, drained_ns);
	}
	mapping_publisher_flush(&r->publisher, drained_ns);
	if (r->closing)
		return;
	step_batches_start(&r->steps);
	walker_loader_run(&r->walkers, &r->runtimes, r->walker_loads);
	resolver_tidy(r);
}

bool resolver_is_idle(const struct resolver *r)
{
	return backlog_is_empty(r->backlog);
}

void resolver_forget_processes(struct resolver *r)
{
	processes_forget(&r->processes, r->drained_ns);
	runtime_set_expire_pools(&r->runtimes, UINT64_MAX);
}

void resolver_drop_tables(struct resolver *r)
{
	table_loader_expire(r->loader, UINT64_MAX);
	malloc_trim(0);
}

/* Sets sample->process and sample->space. The caller unrefs sample->space. */
static void find_process(struct resolver *r, const struct sample_record *record,
			 struct sample *sample)
{
	sample->process = processes_sampled(&r->processes, (pid_t)record->pid, record->exec_id,
					    record->time_ns);
	sample->process->start_ns = record->process_start_ns;
	sample->process->parent_exec_id = record->parent_exec_id;
	sample->space = space_ref(sample->process->space);
}

void resolver_prepare(struct resolver *r, const struct sample_record *record, uint64_t pc,
		      resolver_prepared_fn *done, void *context)
{
	struct sample sample = {
		.tid = (pid_t)record->tid,
		.user = {.time_ns = record->time_ns,
			 .end = WALK_UNREADABLE,
			 .frames = &pc,
			 .n_frames = 1},
		.on_recorded = done,
		.context = context,
	};
	find_process(r, record, &sample);
	backlog_submit(r->backlog, &sample);
	space_unref(sample.space);
}

void resolver_add(struct resolver *r, const struct ring_sample *in, const struct portion *portions,
		  uint32_t n_portions)
{
	const struct sample_record *record = in->record;
	struct sample sample = {
		.tid = (pid_t)record->tid,
		.user = {record->time_ns, record->mappings_ns, record->end, in->user.frames,
			 in->user.n_frames, in->copy, in->copy_size, record->is_stepped},
		.beside = code_catalog_find_stack(r->runtimes.catalog, &record->beside),
		.kernel_frames = in->kernel.frames,
		.n_kernel_frames = in->kernel.n_frames,
		.portions = portions,
		.n_portions = n_portions,
		.wait = record->wait,
	};
	sample.wait.waker_name[COMM_SIZE - 1] = '\0';
	if (in->user.n_frames && record->pid) {
		find_process(r, record, &sample);
		resolver_look_ahead(r, &sample);
	}
	/* A sample that no draft wants is still resolved if BPF lacks the process's mappings or
	 * tables. Otherwise BPF would go on copying the stacks of threads that nobody records. */
	if (sample.n_portions || (sample.process && (in->copy || !sample.process->published)))
		backlog_submit(r->backlog, &sample);
	space_unref(sample.space);
}

void resolver_add_description(struct resolver *r, const void *record, size_t size)
{
	code_catalog_add(r->runtimes.catalog, record, size);
}

void resolver_take_event(struct resolver *r, const struct side_event *e)
{
	struct processes *all = &r->processes;
	switch (e->type) {
	case SIDE_MAP:
		processes_add_mapping(
			all, e->pid,
			(struct mapping){e->start, e->end, e->offset, e->time_ns, NULL}, e->path,
			e->inode);
		break;
	case SIDE_FORK:
		processes_fork(all, e->parent_pid, e->pid, e->time_ns);
		break;
	case SIDE_EXEC:
		processes_exec(all, e->pid, e->time_ns);
		break;
	case SIDE_EXIT:
		processes_exit(all, e->pid, e->time_ns);
		break;
	case SIDE_LOST:
		r->n_side_band_lost += e->n_lost;
		processes_doubt(all, e->time_ns, clock_ns(CLOCK_MONOTONIC));
		break;
	}
	processes_make_room(all, e->time_ns);
}

void resolver_flush(struct resolver *r)
{
	backlog_flush(r->backlog, UINT64_MAX);
}

void resolver_forget_symbols(struct resolver *r, unsigned target_id, const struct object_id *id)
{
	struct object *only = id ? g_hash_table_lookup(r->objects, id) : NULL;
	if (only)
		target_set_put(&only->saved, target_id, false);
	if (id)
		return;
	GHashTableIter i;
	g_hash_table_iter_init(&i, r->objects);
	for (gpointer object; g_hash_table_iter_next(&i, NULL, &object);)
		target_set_put(&((struct object *)object)->saved, target_id, false);
}

GHashTable *resolver_objects(struct resolver *r)
{
	return r->objects;
}

struct resolver_totals resolver_totals(const struct resolver *r)
{
	return (struct resolver_totals){
		.n_tables_evicted = table_loader_n_evicted(r->loader),
		.n_side_band_lost = r->n_side_band_lost,
		.bpf_bytes = r->program->map_bytes + table_loader_bytes(r->loader),
		.n_mappings_dropped = r->processes.n_dropped,
		.n_jit_names_missed = runtime_set_count_names_missed(&r->runtimes),
		.n_members_refused = r->program->control->n_members_refused,
		.n_bpf_table_full = r->publisher.n_refused + r->runtimes.n_refused,
	};
}

static void on_process_removal(void *resolver, struct process *process)
{
	mapping_publisher_withdraw(&((struct resolver *)resolver)->publisher, process);
	runtime_set_withdraw(&((struct resolver *)resolver)->runtimes, process);
}

static void on_process_shedding(void *resolver, struct process *process)
{
	mapping_publisher_withdraw(&((struct resolver *)resolver)->publisher, process);
}

static const char *look_up_kernel_name(void *program, uint64_t address)
{
	return program_kernel_name(program, address);
}

int resolver_open(const struct daemon_parts *parts, struct program *program, done_fn *on_news,
		  void *context, struct resolver **ret)
{
	uint64_t limit = parts->settings->memory_limit_bytes;
	auto_free(resolver) r = g_new0(struct resolver, 1);
	r->parts = parts;
	r->program = program;
	r->memory_limit_bytes = limit;
	r->on_news = on_news;
	r->context = context;
	r->objects = objects_new();
	r->code = (struct code_knowledge){code_pages_new(BUDGET_CODE_PAGES(limit)),
					  &program->control->generated};
	processes_init(&r->processes, objects_add_vdso(r->objects), on_process_removal, r);
	r->processes.max_bytes = BUDGET_PROCESSES(limit);
	r->processes.on_shedding = on_process_shedding;
	selectors_limit_members(program, BUDGET_MEMBERS(limit));
	runtime_set_init(&r->runtimes, program, BUDGET_RUNTIME_CODE(limit),
			 BUDGET_JIT_NAMES(limit));
	r->kernel_names = kernel_names_new(look_up_kernel_name, program);
	r->loader = table_loader_new(&(struct table_loader_parts){
		parts->event, program, parts->helpers, &r->publisher, r->objects,
		BUDGET_TABLES(limit), resolver_announce, r});
	r->inspections = lane_new(parts->event, "inspections", 2);
	r->backlog = backlog_new(parts->event, BUDGET_BACKLOG(limit), resolver_record_sample, r);
	r->look = (struct alarm){parts->event, resolver_announce, r};
	r->walker_loads = lane_new(parts->event, "walkers", 2);
	r->steps = (struct step_batches){&r->runtimes, r->backlog,
					 lane_new(parts->event, "steps", 2), resolver_announce, r};

	int result = mapping_publisher_init(&r->publisher, program);
	if (result < 0)
		return result;
	*ret = g_steal_pointer(&r);
	return 0;
}

void resolver_free(struct resolver *r)
{
	if (!r)
		return;
	r->closing = true;
	alarm_clear(&r->look);
	resolver_flush(r);
	lane_free_or_leave(r->steps.lane);
	lane_free(r->inspections);
	lane_free(r->walker_loads);
	table_loader_free(r->loader);
	backlog_free(r->backlog);
	processes_clear(&r->processes);
	mapping_publisher_clear(&r->publisher);
	runtime_set_clear(&r->runtimes);
	code_pages_free(r->code.pages);
	kernel_names_free(r->kernel_names);
	g_hash_table_unref(r->objects);
	g_free(r);
}

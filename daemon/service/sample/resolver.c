#include <malloc.h>

#include "kernel/selectors.h"
#include "service/loop/budget.h"
#include "service/sample/resolver_state.h"
#include "track/process_maps.h"

void resolver_catch_up(struct resolver *r)
{
	r->drained_ns = clock_ns(CLOCK_MONOTONIC);
	ring_drain(r->ring, r->drained_ns);
	code_catalog_tidy(r->runtimes.catalog, r->drained_ns);
	if (r->side_band)
		side_band_advance(r->side_band, r->drained_ns);
}

static void close_side_band(struct resolver *r)
{
	r->side_band_source = sd_event_source_disable_unref(r->side_band_source);
	g_clear_pointer(&r->side_band, side_band_free);
	processes_forget(&r->processes, r->drained_ns);
	r->unfollowing = false;
}

/* What /proc says of a process can be trusted only while we would hear of its exec. */
static void unfollow_when_done(struct resolver *r)
{
	if (r->unfollowing && backlog_is_empty(r->backlog)) {
		close_side_band(r);
		table_loader_expire(r->loader, UINT64_MAX);
		malloc_trim(0);
	}
}

/* Resolving a waiting sample notes the addresses of generated code that it lacks names for. */
static bool survey_sample(void *resolver, const struct sample *sample, bool is_first)
{
	struct resolver *r = resolver;
	if (is_first && !runtime_set_wants_survey(sample->process))
		return false;
	user_stack_resolve(sample->process, sample->space, &sample->user, &r->stack);
	return true;
}

void resolver_resume_waiting(struct resolver *r)
{
	backlog_visit(r->backlog, survey_sample, r);
	backlog_retry(r->backlog);
	processes_make_room(&r->processes, r->drained_ns);
	mapping_publisher_flush(&r->publisher, r->drained_ns);
	unfollow_when_done(r);
}

static void on_table(void *resolver)
{
	resolver_catch_up(resolver);
	resolver_resume_waiting(resolver);
}

/* The caller unrefs sample->space. */
static void find_process(struct resolver *r, const struct sample_record *record,
			 struct sample *sample)
{
	side_band_advance(r->side_band, record->time_ns);
	sample->process = processes_sampled(&r->processes, (pid_t)record->pid, record->exec_id,
					    record->time_ns);
	sample->process->start_ns = record->process_start_ns;
	sample->space = space_ref(sample->process->space);
}

void resolver_prepare(struct resolver *r, const struct sample_record *record, uint64_t pc,
		      void (*done)(void *context, struct process *process), void *context)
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
	if (r->side_band)
		find_process(r, record, &sample);
	backlog_submit(r->backlog, &sample);
	space_unref(sample.space);
}

void resolver_add(struct resolver *r, const struct ring_sample *in)
{
	const struct sample_record *record = in->record;
	if (!r->side_band)
		return;
	g_array_set_size(r->portions, 0);
	target_set_foreach(id, &record->targets)
		r->parts.add_portions(r->parts.context, id, record, r->portions);
	struct sample sample = {
		.tid = (pid_t)record->tid,
		.user = {record->time_ns, record->mappings_ns, record->end, in->user.frames,
			 in->user.n_frames, in->copy, in->copy_size, record->is_stepped},
		.beside = code_catalog_find_stack(r->runtimes.catalog, &record->beside),
		.kernel_frames = in->kernel.frames,
		.n_kernel_frames = in->kernel.n_frames,
		.portions = (const struct portion *)r->portions->data,
		.n_portions = r->portions->len,
		.wait = record->wait,
	};
	sample.wait.waker_name[COMM_SIZE - 1] = '\0';
	if (in->user.n_frames && record->pid) {
		find_process(r, record, &sample);
		resolver_look_ahead(r, &sample);
	}
	/* BPF goes on copying the stacks of threads that nobody records, until it knows their code.
	 */
	if (sample.n_portions || (sample.process && (in->copy || !sample.process->published)))
		backlog_submit(r->backlog, &sample);
	space_unref(sample.space);
}

static void on_sample(void *resolver, const struct ring_sample *sample)
{
	resolver_add(resolver, sample);
}

static void on_member(void *resolver, const struct member_record *record)
{
	struct resolver *r = resolver;
	r->parts.on_member(r->parts.context, record);
}

void resolver_add_description(struct resolver *r, const void *record, size_t size)
{
	code_catalog_add(r->runtimes.catalog, record, size);
}

static void on_description(void *resolver, const void *record, size_t size)
{
	resolver_add_description(resolver, record, size);
}

static void on_side_event(void *resolver, const struct side_event *e)
{
	struct resolver *r = resolver;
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

void resolver_drain(struct resolver *r)
{
	resolver_catch_up(r);
	mapping_publisher_flush(&r->publisher, r->drained_ns);
	unfollow_when_done(r);
	resolver_tidy(r);
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *resolver)
{
	resolver_drain(resolver);
	return 0;
}

int resolver_follow(struct resolver *r, const struct cpus *cpus)
{
	resolver_catch_up(r);
	if (!cpus) {
		r->unfollowing = true;
		unfollow_when_done(r);
		return 0;
	}
	close_side_band(r);
	int result =
		side_band_open(cpus, r->parts.memory_limit_bytes, on_side_event, r, &r->side_band);
	if (result < 0)
		return result;
	return sd_event_add_io(r->parts.event, &r->side_band_source, side_band_fd(r->side_band),
			       EPOLLIN | EPOLLET, on_readable, r);
}

void resolver_flush(struct resolver *r)
{
	backlog_flush(r->backlog, UINT64_MAX);
}

void resolver_forget_target(struct resolver *r, unsigned target_id)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, r->objects);
	for (gpointer object; g_hash_table_iter_next(&i, NULL, &object);)
		target_set_put(&((struct object *)object)->saved, target_id, false);
}

void resolver_forget_symbols(struct resolver *r, unsigned target_id, const struct object_id *id)
{
	struct object *object = g_hash_table_lookup(r->objects, id);
	if (object)
		target_set_put(&object->saved, target_id, false);
}

GHashTable *resolver_objects(struct resolver *r)
{
	return r->objects;
}

uint64_t resolver_memory_limit(const struct resolver *r)
{
	return r->parts.memory_limit_bytes;
}

struct resolver_totals resolver_totals(const struct resolver *r)
{
	return (struct resolver_totals){
		.n_tables_evicted = table_loader_n_evicted(r->loader),
		.n_side_band_lost = r->n_side_band_lost,
		.bpf_bytes = r->parts.program->map_bytes + table_loader_bytes(r->loader),
		.n_mappings_dropped = r->processes.n_dropped,
		.n_jit_names_missed = runtime_set_count_names_missed(&r->runtimes),
		.n_members_refused = r->parts.program->control->n_members_refused,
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

int resolver_open(const struct resolver_parts *parts, struct resolver **ret)
{
	static const struct ring_handlers handlers = {on_sample, on_member, on_description};
	uint64_t limit = parts->memory_limit_bytes;
	budget_check(limit);
	auto_free(resolver) r = g_new0(struct resolver, 1);
	r->parts = *parts;
	r->portions = g_array_new(FALSE, FALSE, sizeof(struct portion));
	r->objects = objects_new();
	processes_init(&r->processes, objects_add_vdso(r->objects), on_process_removal, r);
	r->processes.max_bytes = BUDGET_PROCESSES(limit);
	r->processes.on_shedding = on_process_shedding;
	selectors_limit_members(parts->program, BUDGET_MEMBERS(limit));
	runtime_set_init(&r->runtimes, parts->program, BUDGET_RUNTIME_CODE(limit),
			 BUDGET_JIT_NAMES(limit));
	r->kernel_names = kernel_names_new(look_up_kernel_name, parts->program);
	r->loader = table_loader_new(&(struct table_loader_parts){
		parts->event, parts->program, parts->helpers, &r->publisher, r->objects,
		BUDGET_TABLES(limit), on_table, r});
	r->inspections = lane_new(parts->event, "inspections", 2);
	r->backlog = backlog_new(parts->event, BUDGET_BACKLOG(limit), resolver_record_sample, r);

	int result = mapping_publisher_init(&r->publisher, parts->program);
	if (result == 0)
		result = ring_open(parts->program, BUDGET_STACK_MAP(limit), &handlers, r, &r->ring);
	if (result == 0)
		result = sd_event_add_io(parts->event, &r->ring_source, ring_fd(r->ring),
					 EPOLLIN | EPOLLET, on_readable, r);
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
	resolver_flush(r);
	lane_free(r->inspections);
	table_loader_free(r->loader);
	backlog_free(r->backlog);
	sd_event_source_disable_unref(r->ring_source);
	sd_event_source_disable_unref(r->side_band_source);
	side_band_free(r->side_band);
	ring_free(r->ring);
	processes_clear(&r->processes);
	mapping_publisher_clear(&r->publisher);
	runtime_set_clear(&r->runtimes);
	kernel_names_free(r->kernel_names);
	g_array_unref(r->portions);
	g_hash_table_unref(r->objects);
	g_free(r);
}

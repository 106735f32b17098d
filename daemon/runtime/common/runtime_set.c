#include "runtime/common/runtime_set.h"

#include <sys/sysmacros.h>

#include "base/clock.h"
#include "kernel/walkers.h"
#include "runtime/common/frame_merge.h"
#include "track/runtime_file.h"

/* A library may be loaded and never started, so BPF does not send copies for ever. */
#define MAX_AWAITED_NS (10 * NSEC_PER_SEC)

void runtime_set_init(struct runtime_set *s, struct program *program, size_t catalog_bytes,
		      size_t names_bytes)
{
	*s = (struct runtime_set){
		.program = program,
		.catalog = code_catalog_new(catalog_bytes, &program->control->runtime_epoch),
		.generation = 1,
	};
	size_t n_sharing = 0;
	for (unsigned n = 0; runtimes[n]; n++) {
		n_sharing += runtimes[n]->open != NULL;
		s->has_style[runtimes[n]->style] |= runtimes[n]->walker != NULL;
	}
	s->share_bytes = names_bytes / MAX(n_sharing, 1);
	for (unsigned n = 0; runtimes[n]; n++)
		if (runtimes[n]->open)
			s->shared[n] = runtimes[n]->open(runtimes[n]->give_up ? names_bytes
									      : s->share_bytes);
}

void runtime_set_clear(struct runtime_set *s)
{
	g_clear_pointer(&s->catalog, code_catalog_free);
	for (unsigned n = 0; runtimes[n]; n++)
		if (s->shared[n])
			runtimes[n]->close(g_steal_pointer(&s->shared[n]));
}

int runtime_set_load(struct program *program, unsigned number)
{
	const struct walker_object *walker = runtimes[number]->walker;
	return walker ? walkers_load(program, number, walker->bytes, walker->size) : 0;
}

int runtime_set_load_all(struct program *program)
{
	int r = 0;
	for (unsigned n = 0; runtimes[n] && r == 0; n++)
		r = runtime_set_load(program, n);
	return r;
}

/* Finds the first mapping that holds the anchor of a runtime of that style. A program may contain
 * an interpreter and also load another as a library. The program's symbols then take precedence,
 * and it is also at the lower address, so the first match is the right one. But a runtime may map
 * a piece of its file a second time, and then the largest mapping is the file's own. */
static const struct mapping *find_anchor(const struct space *space, enum walker_style style)
{
	const struct mapping *found = NULL;
	for (guint i = 0; i < space->mappings->len; i++) {
		const struct mapping *m = space_mapping(space, i);
		const struct object *object = mapping_object(m);
		const struct runtime_file *file = object ? object->runtime : NULL;
		if (!file || file->runtime->style != style ||
		    (!*file->note && file->anchor - m->offset >= m->end - m->start))
			continue;
		if (!found || (mapping_object(found) == object &&
			       m->end - m->start > found->end - found->start))
			found = m;
	}
	return found;
}

static void withdraw(struct runtime_set *s, const struct process *process,
		     struct runtime_process *found)
{
	if (found->is_described)
		walkers_withdraw(s->program,
				 (struct runtime_key){process->exec_id, found->runtime->style});
	found->is_described = false;
}

/* Records that the process runs the runtime whose anchor is in mapping `m`. This replaces any other
 * runtime of the same style. */
static struct runtime_process *adopt(struct runtime_set *s, struct process *process,
				     const struct mapping *m)
{
	struct runtime_file *file = mapping_object(m)->runtime;
	uint64_t anchor = m->start - m->offset + file->anchor;
	struct runtime_process *found = process_find_walker(process, file->runtime->style);
	if (found && found->file == file && found->anchor == anchor)
		return found;
	if (found) {
		withdraw(s, process, found);
		g_clear_pointer(&found->file, runtime_file_unref);
	}

	found = process_add_runtime(process, file->runtime);
	found->file = runtime_file_ref(file);
	found->text_start = m->start;
	found->text_end = m->end;
	found->anchor = anchor;
	found->found_ns = clock_ns(CLOCK_MONOTONIC);
	/* NFS and FUSE have no block device. */
	found->is_on_server = major(mapping_object(m)->inode.device) == 0;
	return found;
}

/* Forgets a runtime whose library has been unloaded. A file that has merely not been opened again,
 * after the mappings were read anew, still has its mapping. */
static void forget_if_unloaded(struct runtime_set *s, struct process *process,
			       struct runtime_process *found)
{
	const struct space *space = process_last_space(process);
	if (!found || !space->complete)
		return;
	const struct mapping *m = space_find(space, found->text_start);
	if (m && m->start == found->text_start && m->end == found->text_end)
		return;
	withdraw(s, process, found);
	g_clear_pointer(&found->file, runtime_file_unref);
}

struct runtime_entry runtime_set_entry(const struct runtime_process *process)
{
	struct runtime_entry entry = {runtime_number(process->runtime)};
	process->runtime->describe(process, entry.description);
	return entry;
}

static void want(struct runtime_set *s, unsigned number)
{
	if (!s->is_wanted[number] && runtimes[number]->open)
		for (unsigned n = 0; runtimes[n]; n++)
			if (runtimes[n]->give_up)
				runtimes[n]->give_up(s->shared[n], s->share_bytes);
	s->is_wanted[number] = true;
}

static void withdraw_pool(struct runtime_set *s, struct pool *pool)
{
	if (pool->key.exec_id)
		walkers_withdraw(s->program, pool->key);
	*pool = (struct pool){0};
}

void runtime_set_expire_pools(struct runtime_set *s, uint64_t before_ns)
{
	for (struct pool *pool = s->pools; pool < s->pools + MIN(s->n_pools_added, MAX_POOLS);
	     pool++)
		if (pool->found_ns < before_ns)
			withdraw_pool(s, pool);
}

/* A worker may end before the daemon has seen it, and its parent may never be sampled. So what has
 * been found out about one worker is kept for those that follow. */
static void describe_pool(struct runtime_set *s, struct runtime_key key,
			  const struct runtime_entry *entry)
{
	struct pool *pool = s->pools;
	while (pool < s->pools + MAX_POOLS && pool->key.exec_id != key.exec_id)
		pool++;
	if (pool == s->pools + MAX_POOLS) {
		pool = &s->pools[s->n_pools_added++ % MAX_POOLS];
		withdraw_pool(s, pool);
	}
	*pool = (struct pool){key, clock_ns(CLOCK_MONOTONIC)};
	walkers_describe(s->program, key, entry);
}

/* Tells BPF about the runtime in this process, if that is needed and possible. Returns false if the
 * process must be inspected first. */
static bool describe(struct runtime_set *s, const struct process *process,
		     struct runtime_process *found)
{
	if (found->is_described || runtime_note(found) || process->replaced_ns)
		return true;
	struct runtime_entry entry = {runtime_number(found->runtime)};
	want(s, entry.runtime);
	if (!found->runtime->describe(found, entry.description))
		return false;

	found->is_described =
		walkers_describe(s->program,
				 (struct runtime_key){process->exec_id, found->runtime->style},
				 &entry) == 0;
	s->n_refused += !found->is_described;
	s->is_full |= !found->is_described;
	if (process->parent_exec_id && found->runtime->style == WALKER_BESIDE)
		describe_pool(s, (struct runtime_key){process->parent_exec_id, WALKER_BESIDE, true},
			      &entry);
	return true;
}

bool runtime_set_discover(struct runtime_set *s, struct process *process)
{
	if (process->runtimes_generation == s->generation)
		return process->runtime_wants_inspection;
	process->runtimes_generation = s->generation;
	process->runtime_wants_inspection = false;
	for (enum walker_style style = 0; style < N_WALKER_STYLES; style++) {
		if (!s->has_style[style])
			continue;
		const struct mapping *m = find_anchor(process_last_space(process), style);
		if (!m)
			forget_if_unloaded(s, process, process_find_walker(process, style));
		if (m && !describe(s, process, adopt(s, process, m)))
			process->runtime_wants_inspection = true;
	}
	return process->runtime_wants_inspection;
}

void runtime_set_withdraw(struct runtime_set *s, struct process *process)
{
	for (struct runtime_process *found = process->runtimes; found; found = found->next)
		withdraw(s, process, found);
	process->runtimes_generation = 0;
}

bool runtime_set_has_step(const struct process *process)
{
	const struct runtime_process *found = process_find_walker(process, WALKER_STEPS);
	return found && found->runtime->step && !runtime_note(found);
}

bool runtime_set_can_step(const struct process *process)
{
	if (!runtime_set_has_step(process))
		return false;
	const struct runtime_process *found = process_find_walker(process, WALKER_STEPS);
	struct runtime_entry entry = {0};
	return found->is_described || found->runtime->describe(found, entry.description);
}

bool runtime_set_update_awaited(const struct runtime_set *s, struct process *process,
				uint64_t time_ns)
{
	struct runtime_process *found = process_find_walker(process, WALKER_STEPS);
	if (!found)
		return false;
	unsigned number = runtime_number(found->runtime);
	bool was_awaited = found->is_awaited;
	found->is_awaited = !(found->is_described && s->is_loaded[number]) &&
			    !s->is_refused[number] && runtime_set_has_step(process) &&
			    time_ns < found->found_ns + MAX_AWAITED_NS;
	return found->is_awaited != was_awaited;
}

/* BPF walks a forked child with its parent's walker. If the daemon has not found the runtime in the
 * child, the walker's frames cannot be expanded, and become unknown code. */
static void drop_raw_frames(struct user_stack *stack)
{
	for (uint32_t i = 0; i < stack->n_frames; i++)
		if (stack->frames[i].is_raw)
			stack->frames[i] = (struct user_frame){0};
}

static struct runtime_outcome unread_outcome(const struct runtime_set *s,
					     const struct runtime *runtime)
{
	static const char refusal[] =
		"Some frames are unread because the kernel refused the BPF program for "
		"their language. profd's log says why.";
	return (struct runtime_outcome){runtime->language,
					s->is_refused[runtime_number(runtime)] ? refusal : NULL};
}

/* Returns the process's stepping runtime if some of that runtime's code is not ready, or NULL. */
static struct runtime_process *find_unready(const struct process *process)
{
	struct runtime_process *found = process_find_walker(process, WALKER_STEPS);
	return found && found->runtime->has_unready_code && found->runtime->has_unready_code()
		       ? found
		       : NULL;
}

static bool prepare(struct runtime_set *s, struct runtime_process *found, uint64_t id)
{
	const struct runtime_code *code = code_catalog_find_code(s->catalog, id);
	return !code || code->runtime != found->runtime ||
	       code->runtime->prepare_code(s->shared[runtime_number(code->runtime)], found, code);
}

bool runtime_set_prepare(struct runtime_set *s, struct process *process,
			 const struct user_stack *stack)
{
	struct runtime_process *found = find_unready(process);
	bool is_ready = true;
	for (uint32_t i = 0; found && i < stack->n_frames; i++)
		if (stack->frames[i].is_raw)
			is_ready &= prepare(s, found, stack->frames[i].address);
	return is_ready;
}

void runtime_set_prepare_raw(struct runtime_set *s, struct process *process,
			     const struct raw_stack *raw)
{
	struct runtime_process *found = raw->is_stepped ? find_unready(process) : NULL;
	for (uint32_t i = 0; found && i < raw->n_frames; i++)
		if (raw->frames[i] & RUNTIME_ID_BIT)
			prepare(s, found, raw->frames[i]);
}

void runtime_set_claim_compiled(const struct process *process, struct user_stack *stack)
{
	const struct runtime_process *keeper = process_find_walker(process, WALKER_BESIDE);
	if (keeper && !runtime_note(keeper) && keeper->runtime->compiled_code)
		frame_merge_claim_compiled(keeper->file, stack);
}

void runtime_set_complete(const struct runtime_set *s, const struct process *process,
			  const struct raw_stack *raw, const struct runtime_sample *beside,
			  struct user_stack *stack,
			  struct runtime_outcome ret[static N_WALKER_STYLES])
{
	const struct runtime_process *stepper = process_find_walker(process, WALKER_STEPS);
	if (stepper && runtime_note(stepper))
		ret[WALKER_STEPS].note = runtime_note(stepper);
	else if (stepper && frame_merge_steps(stepper->runtime, s->catalog, stack))
		ret[WALKER_STEPS] = unread_outcome(s, stepper->runtime);
	if (ret[WALKER_STEPS].unread && raw->end == WALK_BY_KERNEL)
		ret[WALKER_STEPS].note =
			"Frames of JIT code are unread because the target unwinds by "
			"frame pointers. Leave out --unwind fp to see them.";
	if (raw->is_stepped && (!stepper || runtime_note(stepper)))
		drop_raw_frames(stack);

	const struct runtime_process *keeper = process_find_walker(process, WALKER_BESIDE);
	if (keeper && runtime_note(keeper))
		ret[WALKER_BESIDE].note = runtime_note(keeper);
	else if (keeper && frame_merge_beside(keeper->file, beside, stack))
		ret[WALKER_BESIDE] = unread_outcome(s, keeper->runtime);
}

void runtime_set_advise(struct process *process, const struct user_stack *stack,
			const char *ret[static 2])
{
	for (const struct runtime_process *found = process->runtimes; found; found = found->next)
		if (found->runtime->advise)
			found->runtime->advise(process, stack, ret);
}

bool runtime_set_wants_survey(struct process *process)
{
	bool wants = false;
	for (const struct runtime_process *found = process->runtimes; found; found = found->next)
		wants |= found->runtime->wants_survey && found->runtime->wants_survey(process);
	return wants;
}

bool runtime_set_is_global_lock(const struct process *process, uint64_t address)
{
	for (const struct runtime_process *found = process->runtimes; found; found = found->next)
		if (found->is_described && found->runtime->is_global_lock &&
		    found->runtime->is_global_lock(found, address))
			return true;
	return false;
}

enum futex_use runtime_set_judge_futex(const struct process *process,
				       const struct user_stack *stack)
{
	enum futex_use use = FUTEX_TO_LOCK;
	for (const struct runtime_process *found = process->runtimes; found; found = found->next)
		if (use == FUTEX_TO_LOCK && found->runtime->judge_futex)
			use = found->runtime->judge_futex(stack);
	return use;
}

struct thread_naming runtime_set_name_thread(const struct process *process, pid_t tid,
					     const char *kernel_name, uint64_t time_ns)
{
	for (struct runtime_process *found = process->runtimes; found; found = found->next)
		if (found->file && found->runtime->name_thread)
			return found->runtime->name_thread(found, tid, kernel_name, time_ns);
	return (struct thread_naming){0};
}

uint64_t runtime_set_count_names_missed(const struct runtime_set *s)
{
	uint64_t n_missed = 0;
	for (unsigned n = 0; runtimes[n]; n++)
		if (runtimes[n]->count_names_missed)
			n_missed += runtimes[n]->count_names_missed(s->shared[n]);
	return n_missed;
}

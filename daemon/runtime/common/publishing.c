#include "runtime/common/publishing.h"

#include <sys/sysmacros.h>

#include "kernel/walkers.h"
#include "runtime/common/frame_merge.h"

void python_init(struct python *py, struct program *program, size_t budget_bytes)
{
	*py = (struct python){program, python_catalog_new(budget_bytes), 1};
	program->control->python_epoch = (uint64_t)g_random_int() << 32;
}

void python_clear(struct python *py)
{
	g_clear_pointer(&py->catalog, python_catalog_free);
}

/* A program may have an interpreter of its own and load libpython as well. Its symbols then win,
 * and it lies at the lower address. */
static const struct mapping *find_interpreter(const struct space *space)
{
	for (guint i = 0; i < space->mappings->len; i++) {
		const struct mapping *m = space_mapping(space, i);
		const struct object *object = mapping_object(m);
		const struct python_build *build = object ? object->python : NULL;
		if (build &&
		    (*build->note || build->facts.eval[0].start - m->offset < m->end - m->start))
			return m;
	}
	return NULL;
}

static struct python_process entry_for(const struct mapping *m)
{
	const struct python_build *build = mapping_object(m)->python;
	uint64_t eval = m->start - m->offset + build->facts.eval[0].start;
	return (struct python_process){
		.runtime = eval + build->facts.runtime_from_eval,
		.code_type = eval + build->facts.code_type_from_eval,
		.eval = eval,
		.text_start = m->start,
		.text_end = m->end,
		.layout = build->layout,
	};
}

bool python_describe(const struct process *process, struct python_process *ret)
{
	const struct mapping *m =
		process->python_runtime ? find_interpreter(process_last_space(process)) : NULL;
	if (m)
		*ret = entry_for(m);
	return m;
}

bool python_may_stall(const struct process *process)
{
	/* NFS and FUSE have no block device. */
	return major(mapping_object(find_interpreter(process_last_space(process)))->inode.device) ==
	       0;
}

void python_discover(struct python *py, struct process *process)
{
	if (process->python_generation == py->generation)
		return;
	process->python_generation = py->generation;
	const struct mapping *m = find_interpreter(process_last_space(process));
	if (!m)
		return;
	struct python_build *build = mapping_object(m)->python;
	struct python_process entry = entry_for(m);
	if (process->python == build && process->python_runtime == entry.runtime)
		return;
	python_build_unref(process->python);
	process->python = python_build_ref(build);
	if (*build->note || process->replaced_ns)
		return;
	if (pythons_publish(py->program, process->exec_id, &entry) == 0) {
		process->python_runtime = entry.runtime;
	} else {
		py->n_refused++;
		py->is_full = true;
	}
}

void python_forget(struct python *py, struct process *process)
{
	if (process->python_runtime)
		pythons_withdraw(py->program, process->exec_id);
	process->python_runtime = 0;
	process->python_generation = 0;
}

struct python_outcome python_complete(const struct process *process,
				      const struct python_sample *sample, struct user_stack *stack)
{
	const struct python_build *build = process ? process->python : NULL;
	if (build && *build->note)
		return (struct python_outcome){.note = build->note};
	return (struct python_outcome){.has_unread = build && python_merge(build, sample, stack)};
}

void python_tidy(struct python *py, uint64_t now_ns)
{
	if (python_catalog_tidy(py->catalog, now_ns))
		py->program->control->python_epoch++;
}

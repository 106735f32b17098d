/* The runtime for HotSpot, the JVM of OpenJDK. */
#include "runtime/hotspot/hotspot_runtime.h"
#include "runtime/hotspot/hotspot_copies.h"

#include "runtime/hotspot/code/java_code.h"

extern const struct language hotspot_language;
extern const struct walker_object hotspot_walker;

static void check_facts(const void *found, struct runtime_file *file)
{
	const struct hotspot_facts *facts = found;
	memcpy(file->own, facts, sizeof(*facts));
	file->anchor = facts->anchor_offset;
	for (enum hotspot_export e = 0; e < N_HOTSPOT_EXPORTS; e++)
		if (!facts->exports[e])
			g_snprintf(file->note, sizeof(file->note),
				   "A JVM has native stacks only: it does not export %s.",
				   hotspot_export_name(e));
}

static bool describe(const struct runtime_process *process, void *description)
{
	const struct hotspot_state *state = hotspot_ready_state(process);
	if (state)
		memcpy(description, &state->process, sizeof(state->process));
	return state;
}

static void free_process(void *own)
{
	struct hotspot_state *state = own;
	if (state)
		thread_names_clear(&state->names);
	g_free(state);
}

static struct thread_naming name_thread(struct runtime_process *process, pid_t tid,
					const char *kernel_name, uint64_t time_ns)
{
	struct hotspot_state *state = hotspot_ready_state(process);
	return state && state->threads.is_known
		       ? thread_names_find(&state->names, tid, kernel_name, time_ns)
		       : (struct thread_naming){0};
}

const struct runtime hotspot_runtime = {
	.language = &hotspot_language,
	.min_file_bytes = 2 << 20,
	.facts_size = sizeof(struct hotspot_facts),
	.file_size = sizeof(struct hotspot_facts),
	.check_facts = check_facts,
	.inspector = &hotspot_inspector,
	.free_process = free_process,
	.name_thread = name_thread,
	.walker = &hotspot_walker,
	.style = WALKER_STEPS,
	.judge_futex = hotspot_judge_futex,
	.step = hotspot_step_copy,
	.describe = describe,
	.decode = java_code_decode,
	.clear_code = java_code_clear,
	.expand = java_code_expand,
};

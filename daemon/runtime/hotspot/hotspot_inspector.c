/* Reads a live JVM during an inspection. A JVM that is still starting is read again by the next
 * one, which its samples ask for. */
#include "runtime/hotspot/hotspot_runtime.h"
#include "runtime/hotspot/jvm/jvm_privates.h"
#include "track/files/foreign.h"
#include "track/process.h"

#define TABLE_BLOCK_BYTES (64 << 10)
#define MAX_TABLE_FETCHES 2048
/* While a library is being loaded, its tables look incomplete. After this many inspections they are
 * taken to be so. */
#define MAX_FAULTS 20

struct job {
	struct hotspot_facts facts;
	uint64_t anchor;
	bool is_readable;
	struct jvm_layout layout;
};

static ssize_t fetch(void *context, void *buffer, size_t size, uint64_t address)
{
	const struct inspected *process = context;
	return foreign_read_memory(process->pid, process->tid, buffer, size, address);
}

static void *begin(void *shared, struct process *p, const struct space *space)
{
	const struct runtime_process *jvm = process_find_runtime(p, &hotspot_runtime);
	if (!jvm || !jvm->file || *jvm->file->note || *jvm->note || hotspot_ready_state(jvm))
		return NULL;
	struct job *j = g_new0(struct job, 1);
	memcpy(&j->facts, jvm->file->own, sizeof(j->facts));
	j->anchor = jvm->anchor;
	return j;
}

static void run(void *job, const struct inspected *process)
{
	struct job *j = job;
	struct jvm_memory memory = {fetch, (void *)process, TABLE_BLOCK_BYTES, MAX_TABLE_FETCHES};
	jvm_memory_word(&memory, j->anchor + j->facts.exports[HOTSPOT_EXPORT_FIELDS]);
	j->is_readable = !memory.has_failed;
	auto_free(vm_structs) v = vm_structs_read(&memory, &j->facts, j->anchor);
	jvm_layout_find(v, &memory, &j->layout);
	jvm_privates_find(v, &memory, &j->facts, j->anchor, &j->layout.process);
	jvm_memory_forget(&memory);
}

static void finish(void *job, struct process *p, uint64_t started_ns, bool had_trouble)
{
	g_autofree struct job *j = job;
	struct runtime_process *jvm = process_find_runtime(p, &hotspot_runtime);
	if (!jvm || jvm->anchor != j->anchor || (had_trouble && j->layout.state != JVM_READY))
		return;
	if (!jvm->own)
		jvm->own = g_new0(struct hotspot_state, 1);
	struct hotspot_state *state = jvm->own;
	state->anchor = j->anchor;
	state->is_ready = j->layout.state == JVM_READY;
	state->process = j->layout.process;
	state->n_faults = *j->layout.why ? state->n_faults + 1 : 0;
	if (j->layout.state == JVM_UNSUPPORTED || state->n_faults >= MAX_FAULTS)
		g_strlcpy(jvm->note,
			  j->is_readable
				  ? j->layout.why
				  : "A JVM has native stacks only: its memory cannot be read.",
			  sizeof(jvm->note));
}

const struct runtime_inspector hotspot_inspector = {begin, run, finish};

/* Reads a live JVM during an inspection: its layout once, and the names of its threads whenever a
 * sample has asked for them. A JVM that is still starting is read again by the next inspection. */
#include "base/clock.h"
#include "runtime/hotspot/class_archive.h"
#include "runtime/hotspot/hotspot_runtime.h"
#include "runtime/hotspot/jvm/jvm_privates.h"
#include "track/files/foreign.h"
#include "track/process.h"

#define TABLE_BLOCK_BYTES (64 << 10)
#define THREAD_BLOCK_BYTES (16 << 10)
#define MAX_TABLE_FETCHES 2048
#define MAX_THREAD_FETCHES (16 * JVM_MAX_THREADS)
/* While a library is being loaded, its tables look incomplete. After this many inspections they are
 * taken to be so. */
#define MAX_FAULTS 20
#define TOUCH_GAP_NS (9 * NSEC_PER_SEC)

struct job {
	struct hotspot_facts facts;
	uint64_t anchor;
	bool wants_layout, wants_touch, is_readable;
	struct jvm_layout layout;
	struct jvm_thread_layout threads;
	struct thread_reading *names;
	uint64_t named_ns; /* When the reading of the names ended. */
};

static ssize_t fetch(void *context, void *buffer, size_t size, uint64_t address)
{
	const struct inspected *process = context;
	return foreign_read_process(process->pid, process->tid, buffer, size, address);
}

static void *begin(void *shared, struct process *p, const struct space *space)
{
	const struct runtime_process *jvm = process_find_runtime(p, &hotspot_runtime);
	if (!jvm || !jvm->file || *jvm->file->note || *jvm->note)
		return NULL;
	const struct hotspot_state *state = hotspot_ready_state(jvm);
	if (state && !state->names.is_wanted)
		return NULL;
	struct job *j = g_new0(struct job, 1);
	memcpy(&j->facts, jvm->file->own, sizeof(j->facts));
	j->anchor = jvm->anchor;
	j->wants_layout = !state;
	j->wants_touch = !state || clock_ns(CLOCK_MONOTONIC) > state->touched_ns + TOUCH_GAP_NS;
	if (state) {
		j->layout = (struct jvm_layout){JVM_READY, .process = state->process};
		j->threads = state->threads;
	} else {
		const struct hotspot_state *early = jvm->own;
		j->layout.state = JVM_UNREADY;
		if (early && early->anchor == j->anchor && !early->n_faults)
			j->layout.thread_count = early->thread_count;
	}
	return j;
}

static void read_layout(struct job *j, const struct inspected *process)
{
	struct jvm_memory memory = {fetch, (void *)process, TABLE_BLOCK_BYTES, MAX_TABLE_FETCHES};
	bool is_early = jvm_layout_is_early(&memory, j->layout.thread_count);
	jvm_memory_forget(&memory);
	if (is_early)
		return;
	memory.has_failed = false;
	jvm_memory_word(&memory, j->anchor + j->facts.exports[HOTSPOT_EXPORT_FIELDS]);
	j->is_readable = !memory.has_failed;
	auto_free(vm_structs) v = vm_structs_read(&memory, &j->facts, j->anchor);
	jvm_layout_find(v, &memory, &j->layout);
	jvm_privates_find(v, &memory, &j->facts, j->anchor, &j->layout.process);
	if (j->layout.state == JVM_READY)
		jvm_threads_find_layout(v, &memory, &j->layout.process, &j->threads);
	jvm_memory_forget(&memory);
}

static void run(void *job, const struct inspected *process)
{
	struct job *j = job;
	if (j->wants_layout)
		read_layout(j, process);
	struct jvm_memory memory = {fetch, (void *)process, THREAD_BLOCK_BYTES, MAX_THREAD_FETCHES};
	if (j->threads.is_known)
		j->names = thread_names_read(&j->threads, &memory, process->proc_fd);
	j->named_ns = clock_ns(CLOCK_MONOTONIC);
	if (j->wants_touch && j->layout.state == JVM_READY)
		class_archive_touch(process, j->layout.process.archive_start,
				    j->layout.process.archive_end);
}

static void take_layout(const struct job *j, struct runtime_process *jvm)
{
	if (!jvm->own)
		jvm->own = g_new0(struct hotspot_state, 1);
	struct hotspot_state *state = jvm->own;
	state->anchor = j->anchor;
	state->is_ready = j->layout.state == JVM_READY;
	state->thread_count = j->layout.thread_count;
	state->process = j->layout.process;
	state->threads = j->threads;
	state->n_faults = *j->layout.why ? state->n_faults + 1 : 0;
	if (j->layout.state == JVM_UNSUPPORTED || state->n_faults >= MAX_FAULTS)
		g_strlcpy(jvm->note,
			  j->is_readable
				  ? j->layout.why
				  : "A JVM has native stacks only: its memory cannot be read.",
			  sizeof(jvm->note));
}

static void finish(void *job, struct process *p, uint64_t started_ns, bool had_trouble)
{
	g_autofree struct job *j = job;
	struct runtime_process *jvm = process_find_runtime(p, &hotspot_runtime);
	if (jvm && jvm->anchor == j->anchor && j->wants_layout &&
	    (!had_trouble || j->layout.state == JVM_READY))
		take_layout(j, jvm);
	if (process_was_replaced(p, j->named_ns))
		g_clear_pointer(&j->names, thread_reading_free);
	struct hotspot_state *state = jvm ? hotspot_ready_state(jvm) : NULL;
	if (state && j->wants_touch)
		state->touched_ns = started_ns;
	if (state)
		thread_names_update(&state->names, j->names, started_ns);
	else
		thread_reading_free(j->names);
}

const struct runtime_inspector hotspot_inspector = {begin, run, finish};

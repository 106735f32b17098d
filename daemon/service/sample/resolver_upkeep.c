/* Gives back what is no longer needed, and makes room in BPF's tables if one was full. */
#include <malloc.h>
#include <signal.h>

#include "kernel/selectors.h"
#include "service/loop/budget.h"
#include "service/sample/resolver_state.h"

#define TIDY_EVERY_NS (900 * NSEC_PER_MSEC)
#define TRIM_EVERY_NS (5 * NSEC_PER_SEC)
/* How long the table of a program that no longer runs is kept for its next run. */
#define KEEP_OBJECT_NS (300 * NSEC_PER_SEC)
/* A process that was not sampled for so long gives up its place in a full table. */
#define IDLE_NS (2 * NSEC_PER_SEC)
/* Scans for processes that were refused take at most a fiftieth of the time. */
#define MENDING_SLOWDOWN 50

static bool process_exists(pid_t pid)
{
	return kill(pid, 0) == 0 || errno != ESRCH;
}

static size_t idle_object_bytes(GHashTable *objects)
{
	size_t bytes = 0;
	GHashTableIter i;
	g_hash_table_iter_init(&i, objects);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		const struct object *o = value;
		bytes += o->n_refs ? 0 : sizeof(*o) + 2 * strlen(o->path);
	}
	return bytes;
}

/* A build or a test run can start thousands of programs within KEEP_OBJECT_NS. */
static void expire_objects(struct resolver *r)
{
	size_t max_bytes = BUDGET_IDLE_OBJECTS(r->memory_limit_bytes);
	uint64_t keep_ns = KEEP_OBJECT_NS;
	do
		table_loader_expire(r->loader, r->drained_ns - MIN(keep_ns, r->drained_ns));
	while (idle_object_bytes(r->objects) > max_bytes && (keep_ns /= 4));
}

/* Otherwise a process keeps its place for as long as it lives, though it may never run again. */
static void withdraw_idle(struct resolver *r)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, r->processes.by_pid);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		struct process *p = value;
		if (p->active_ns + IDLE_NS > r->drained_ns)
			continue;
		if (r->publisher.is_full)
			mapping_publisher_withdraw(&r->publisher, p);
		if (r->runtimes.is_full)
			runtime_set_withdraw(&r->runtimes, p);
	}
	/* The interpreters that were refused are tried again. */
	r->runtimes.generation += r->runtimes.is_full;
	r->publisher.is_full = r->runtimes.is_full = false;
}

static void mend_members(struct resolver *r)
{
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (selectors_mend(r->program))
		r->next_mending_ns =
			r->drained_ns +
			MENDING_SLOWDOWN * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

void resolver_tidy(struct resolver *r)
{
	if (r->drained_ns < r->tidied_ns + TIDY_EVERY_NS)
		return;
	r->tidied_ns = r->drained_ns;
	processes_sweep(&r->processes, r->drained_ns, process_exists);
	expire_objects(r);
	if (r->publisher.is_full || r->runtimes.is_full)
		withdraw_idle(r);
	mapping_lists_tick(r->publisher.mapping_lists);
	kernel_names_expire(r->kernel_names);
	if (r->drained_ns >= r->next_mending_ns)
		mend_members(r);
	/* free() gives the kernel back only the top of the heap. */
	if (r->drained_ns >= r->trimmed_ns + TRIM_EVERY_NS) {
		r->trimmed_ns = r->drained_ns;
		malloc_trim(0);
	}
}

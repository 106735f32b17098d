/* The resolver's periodic cleanup. It frees processes, objects and caches that are no longer
 * needed, and makes room in BPF's tables if one of them was full. */
#include <malloc.h>
#include <signal.h>

#include "kernel/selectors.h"
#include "service/loop/budget.h"
#include "service/sample/resolver_state.h"

#define KEEP_POOL_NS (600 * NSEC_PER_SEC)
#define TIDY_EVERY_NS (900 * NSEC_PER_MSEC)
#define TRIM_EVERY_NS (5 * NSEC_PER_SEC)
/* How long the unwind table of a program that no longer runs is cached for its next run. */
#define KEEP_OBJECT_NS (300 * NSEC_PER_SEC)
/* A process that has not been sampled for this long is evicted from a full BPF table. */
#define IDLE_NS (2 * NSEC_PER_SEC)
/* Rescans for processes that BPF had no room for take at most a fiftieth of the time. */
#define RESCAN_SLOWDOWN 50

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

/* Evicts the objects that no process maps. A build or a test run can start thousands of programs
 * within KEEP_OBJECT_NS, so the time is shortened until the rest fit their budget. */
static void expire_objects(struct resolver *r)
{
	size_t max_bytes = BUDGET_IDLE_OBJECTS(r->memory_limit_bytes);
	uint64_t keep_ns = KEEP_OBJECT_NS;
	do
		table_loader_expire(r->loader, r->drained_ns - MIN(keep_ns, r->drained_ns));
	while (idle_object_bytes(r->objects) > max_bytes && (keep_ns /= 4));
}

/* Evicts idle processes from the BPF tables that are full. Otherwise a process would keep its entry
 * for as long as it lives, even if it never runs again. */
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
	/* A new generation makes the runtimes that BPF had no room for be tried again. */
	r->runtimes.generation += r->runtimes.is_full;
	r->publisher.is_full = r->runtimes.is_full = false;
}

static void rescan_refused_members(struct resolver *r)
{
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (selectors_rescan_refused(r->program))
		r->next_rescan_ns =
			r->drained_ns +
			RESCAN_SLOWDOWN * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

void resolver_tidy(struct resolver *r)
{
	if (r->drained_ns < r->tidied_ns + TIDY_EVERY_NS)
		return;
	r->tidied_ns = r->drained_ns;
	processes_sweep(&r->processes, r->drained_ns, process_exists);
	expire_objects(r);
	runtime_set_expire_pools(&r->runtimes, r->drained_ns - MIN(r->drained_ns, KEEP_POOL_NS));
	if (r->publisher.is_full || r->runtimes.is_full)
		withdraw_idle(r);
	mapping_lists_tick(r->publisher.mapping_lists);
	kernel_names_expire(r->kernel_names);
	if (backlog_is_empty(r->backlog))
		code_pages_expire(r->code.pages);
	if (r->drained_ns >= r->next_rescan_ns)
		rescan_refused_members(r);
	/* free() returns only the top of the heap to the kernel. */
	if (r->drained_ns >= r->trimmed_ns + TRIM_EVERY_NS) {
		r->trimmed_ns = r->drained_ns;
		malloc_trim(0);
	}
}

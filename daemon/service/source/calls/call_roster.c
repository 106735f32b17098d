#include "service/source/calls/call_roster.h"

void call_roster_init(struct call_roster *r)
{
	*r = (struct call_roster){g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void call_roster_clear(struct call_roster *r)
{
	g_clear_pointer(&r->by_pid, g_hash_table_unref);
}

struct call_process *call_roster_find(const struct call_roster *r, uint32_t pid)
{
	return g_hash_table_lookup(r->by_pid, GUINT_TO_POINTER(pid));
}

void call_roster_update(struct call_roster *r, const GArray *tasks, uint64_t now_ns)
{
	GHashTable *by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	for (guint i = 0; i < tasks->len; i++) {
		const struct call_task *task = &g_array_index(tasks, struct call_task, i);
		if (!task->is_wanted)
			continue;
		const struct call_process *known = call_roster_find(r, task->pid);
		struct call_process p = {.first_ns = now_ns, .first_cpu_ns = task->cpu_ns};
		if (known && known->task.exec_id == task->exec_id && known->task.tid == task->tid)
			p = *known;
		else
			p.serial = ++r->n_serials;
		p.task = *task;
		p.is_settled |=
			now_ns >= p.first_ns + CALL_SETTLING_NS &&
			(task->is_asleep || task->cpu_ns >= p.first_cpu_ns + CALL_SETTLING_NS);
		g_hash_table_insert(by_pid, GUINT_TO_POINTER(task->pid), g_memdup2(&p, sizeof(p)));
	}
	g_hash_table_unref(r->by_pid);
	r->by_pid = by_pid;
}

#include "service/select/members.h"

#include "base/clock.h"

/* A member that has exited is forgotten after this many readings even without a MEMBER_GONE record.
 * A parent may never reap its child, and a record may be lost. */
#define MAX_READINGS_AFTER_EXIT 3

struct member_clock {
	uint64_t cpu_ns;
	bool alive;
	unsigned n_readings_after_exit;
};

uint64_t members_read_clock(pid_t pid)
{
	/* This is the clock id that clock_getcpuclockid() would return, without the system call
	 * that it makes. */
	struct timespec t;
	if (clock_gettime((clockid_t)(~(unsigned)pid << 3 | 2), &t) < 0)
		return CPU_UNKNOWN;
	return timespec_ns(t);
}

void members_init(struct members *m, members_clock_fn *read_clock)
{
	*m = (struct members){.by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free),
			      .read_clock = read_clock};
}

void members_clear(struct members *m)
{
	g_clear_pointer(&m->by_pid, g_hash_table_unref);
}

static void advance(struct members *m, struct member_clock *c, uint64_t cpu_ns)
{
	if (cpu_ns == CPU_UNKNOWN || cpu_ns < c->cpu_ns)
		return;
	if (c->cpu_ns != CPU_UNKNOWN)
		m->cpu_ns += cpu_ns - c->cpu_ns;
	c->cpu_ns = cpu_ns;
}

static void end(struct members *m, struct member_clock *c)
{
	m->n_alive -= c->alive;
	c->alive = false;
}

static void join(struct members *m, pid_t pid, uint64_t cpu_ns)
{
	struct member_clock *c = g_hash_table_lookup(m->by_pid, GINT_TO_POINTER(pid));
	if (c)
		end(m, c);
	c = g_new(struct member_clock, 1);
	*c = (struct member_clock){cpu_ns == CPU_UNKNOWN ? m->read_clock(pid) : cpu_ns, true, 0};
	m->n_alive++;
	g_hash_table_insert(m->by_pid, GINT_TO_POINTER(pid), c);
}

void members_apply(struct members *m, const struct member_record *record)
{
	pid_t pid = (pid_t)record->pid;
	struct member_clock *c = g_hash_table_lookup(m->by_pid, GINT_TO_POINTER(pid));
	if (record->event == MEMBER_JOINED) {
		join(m, pid, record->cpu_ns);
		return;
	}
	/* MEMBER_GONE comes late, and by then a new process may have the pid. */
	if (!c || (record->event == MEMBER_GONE && c->alive))
		return;
	advance(m, c, record->cpu_ns);
	end(m, c);
	if (record->event == MEMBER_GONE)
		g_hash_table_remove(m->by_pid, GINT_TO_POINTER(pid));
}

void members_sampled(struct members *m, pid_t pid)
{
	if (!g_hash_table_contains(m->by_pid, GINT_TO_POINTER(pid)))
		join(m, pid, CPU_UNKNOWN);
}

void members_list(const struct members *m, GArray *pids)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, m->by_pid);
	for (gpointer pid, value; g_hash_table_iter_next(&i, &pid, &value);)
		if (((const struct member_clock *)value)->alive)
			g_array_append_vals(pids, &(pid_t){GPOINTER_TO_INT(pid)}, 1);
}

uint64_t members_take_cpu_ns(struct members *m)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, m->by_pid);
	for (gpointer pid, value; g_hash_table_iter_next(&i, &pid, &value);) {
		struct member_clock *c = value;
		uint64_t cpu_ns = c->alive ? m->read_clock(GPOINTER_TO_INT(pid)) : CPU_UNKNOWN;
		advance(m, c, cpu_ns);
		if (cpu_ns == CPU_UNKNOWN)
			end(m, c);
		if (!c->alive && ++c->n_readings_after_exit > MAX_READINGS_AFTER_EXIT)
			g_hash_table_iter_remove(&i);
	}
	uint64_t cpu_ns = m->cpu_ns;
	m->cpu_ns = 0;
	return cpu_ns;
}

#include "service/source/calls/call_probes.h"

#include "base/log.h"
#include "base/text/text.h"
#include "kernel/calls/uprobe.h"
#include "service/source/calls/call_roster.h"
#include "track/calls/call_spots.h"
#include "track/files/trouble.h"

/* Removing a probe is slow. This limit ensures that new processes and tracers are still noticed
 * while many probes have to be removed. */
#define MAX_REMOVALS_A_ROUND 4

/* One probe in one process. */
struct placed {
	unsigned probe;
	uint32_t pid, tid;
	uint64_t serial, address;
	int file_fd, link_fd;
};

struct call_probes {
	struct call_counter *counter;
	const struct call_plan *plan;
	struct call_roster roster;
	uint64_t last_first_serial; /* The highest serial in the first listing. */
	GArray *placed;             /* struct placed */
	GArray *guards;             /* int */
	GHashTable *debugged;       /* The pids that are being traced, and may have seen a probe. */
};

static void clear_placed(gpointer placed)
{
	close_fd(&((struct placed *)placed)->link_fd);
	close_fd(&((struct placed *)placed)->file_fd);
}

static void clear_guard(gpointer fd)
{
	close_fd(fd);
}

int call_probes_load(const struct program *program, unsigned target_id, struct call_probes **ret)
{
	auto_free(call_probes) p = g_new(struct call_probes, 1);
	*p = (struct call_probes){
		.placed = g_array_new(FALSE, FALSE, sizeof(struct placed)),
		.guards = g_array_new(FALSE, FALSE, sizeof(int)),
		.debugged = g_hash_table_new(NULL, NULL),
	};
	g_array_set_clear_func(p->placed, clear_placed);
	g_array_set_clear_func(p->guards, clear_guard);
	call_roster_init(&p->roster);
	int r = call_counter_load(program, target_id, &p->counter);
	if (r == 0)
		*ret = g_steal_pointer(&p);
	return r;
}

void call_probes_free(struct call_probes *p)
{
	if (!p)
		return;
	g_array_unref(p->placed);
	g_array_unref(p->guards);
	g_hash_table_unref(p->debugged);
	call_roster_clear(&p->roster);
	call_counter_free(p->counter);
	g_free(p);
}

struct call_counter *call_probes_counter(const struct call_probes *p)
{
	return p->counter;
}

bool call_probes_has_guards(const struct call_probes *p)
{
	return p->guards->len > 0;
}

static struct placed *placed_at(const struct call_probes *p, guint index)
{
	return &g_array_index(p->placed, struct placed, index);
}

/* Returns whether the process has probes, including those of programs that it ran before an exec.
 * The probes of `serial` are ignored; pass 0 to ignore none. */
static bool has_probes(const struct call_probes *p, uint32_t pid, uint64_t serial)
{
	for (guint i = 0; i < p->placed->len; i++)
		if (placed_at(p, i)->pid == pid && placed_at(p, i)->serial != serial)
			return true;
	return false;
}

/* Returns whether the task's code may contain our breakpoints. It need not have probes of its own
 * for that: a child keeps its parent's breakpoints until it hits them. */
static bool may_have_breakpoints(const struct call_probes *p, const struct call_task *task)
{
	const struct call_process *known = call_roster_find(&p->roster, task->pid);
	if (has_probes(p, task->pid, 0))
		return true;
	return p->placed->len &&
	       (known ? !known->examined_pages || known->has_gap : task->is_wanted);
}

/* Lists the processes, and brings p->debugged up to date. */
static int list(struct call_probes *p, GArray **ret)
{
	int r = call_counter_list(p->counter, ret);
	if (r < 0)
		return r;
	GHashTable *debugged = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < (*ret)->len; i++) {
		const struct call_task *task = &g_array_index(*ret, struct call_task, i);
		gpointer pid = GUINT_TO_POINTER(task->pid);
		if (task->is_traced &&
		    (g_hash_table_contains(p->debugged, pid) || may_have_breakpoints(p, task)))
			g_hash_table_add(debugged, pid);
	}
	g_hash_table_unref(p->debugged);
	p->debugged = debugged;
	return 0;
}

/* Returns whether a process that may have seen a probe is being traced. Also returns true if the
 * processes cannot be listed. */
static bool is_debugged(struct call_probes *p)
{
	g_autoptr(GArray) tasks = NULL;
	return list(p, &tasks) < 0 || g_hash_table_size(p->debugged) > 0;
}

static int update_roster(struct call_probes *p)
{
	g_autoptr(GArray) tasks = NULL;
	int r = list(p, &tasks);
	if (r == 0)
		call_roster_update(&p->roster, tasks, clock_ns(CLOCK_MONOTONIC));
	return r;
}

int call_probes_list(struct call_probes *p, GArray *pids)
{
	int r = update_roster(p);
	p->last_first_serial = p->roster.n_serials;
	GHashTableIter i;
	g_hash_table_iter_init(&i, p->roster.by_pid);
	for (gpointer process; g_hash_table_iter_next(&i, NULL, &process);)
		g_array_append_val(pids, ((struct call_process *)process)->task.pid);
	return r;
}

static struct uprobe_place place_of(const struct call_probes *p, const struct placed *placed)
{
	const struct call_probe *probe = call_plan_probe(p->plan, placed->probe);
	return (struct uprobe_place){placed->file_fd, probe->offset, probe->semaphore};
}

/* Opens the uprobe event and returns its descriptor, or -ENOEXEC if no breakpoint appeared in the
 * process's code. */
static int open_event(const struct call_probes *p, const struct placed *placed)
{
	struct uprobe_place place = place_of(p, placed);
	auto_close int fd = uprobe_open(&place, (pid_t)placed->tid);
	if (fd >= 0 &&
	    call_spot_lacks_probe(call_plan_probe(p->plan, placed->probe), (pid_t)placed->pid,
				  (pid_t)placed->tid, placed->address))
		return -ENOEXEC;
	return g_steal_fd(&fd);
}

static void add_guard(struct call_probes *p, const struct placed *placed)
{
	struct uprobe_place place = place_of(p, placed);
	int fd = uprobe_open_guard(&place);
	if (fd >= 0)
		g_array_append_val(p->guards, fd);
	else
		log_warning("Cannot guard process %u against its debugger's breakpoints: %s",
			    placed->pid, g_strerror(-fd));
}

static bool is_current(const struct call_probes *p, const struct placed *placed)
{
	const struct call_process *process = call_roster_find(&p->roster, placed->pid);
	return process && process->serial == placed->serial;
}

static void remove_placed(struct call_probes *p, guint index)
{
	struct placed *placed = placed_at(p, index);
	bool was_debugged = is_debugged(p);
	if (was_debugged)
		add_guard(p, placed);
	close_fd(&placed->link_fd);
	/* Closing is slow enough for a debugger to attach and read the breakpoint meanwhile. If one
	 * has, put the probe back for long enough to add a guard. */
	if (!was_debugged && is_debugged(p) && is_current(p, placed)) {
		auto_close int fd = open_event(p, placed);
		if (fd >= 0)
			add_guard(p, placed);
	}
	g_array_remove_index_fast(p->placed, index);
}

void call_probes_remove(struct call_probes *p)
{
	while (p->placed->len) {
		guint busiest = 0;
		for (guint i = 1; i < p->placed->len; i++)
			if (call_counter_hits(p->counter, placed_at(p, i)->probe) >
			    call_counter_hits(p->counter, placed_at(p, busiest)->probe))
				busiest = i;
		remove_placed(p, busiest);
	}
	p->plan = NULL;
	call_probes_release_guards(p);
}

void call_probes_release_guards(struct call_probes *p)
{
	if (p->guards->len && !is_debugged(p))
		g_array_set_size(p->guards, 0);
}

/* Returns 0 if a probe can go at the spot, given that `n_placed` are in place already. Otherwise
 * returns the error for explain_failure(). */
static int check_spot(const struct call_task *task, const struct call_spot *spot, guint n_placed)
{
	if (task->is_traced)
		return -EBUSY;
	if (spot->kind == SPOT_ALTERED)
		return -ENOEXEC;
	return n_placed < CALL_MAX_PLACED ? 0 : -E2BIG;
}

static int add_placed(struct call_probes *p, struct call_process *process, unsigned index,
		      struct call_spot *spot)
{
	const struct call_probe *probe = call_plan_probe(p->plan, index);
	struct placed placed = {index,           process->task.pid, process->task.tid,
				process->serial, spot->address,     spot->fd};
	auto_close int event_fd = open_event(p, &placed);
	if (event_fd < 0)
		return event_fd;
	placed.link_fd = call_counter_link(p->counter, event_fd, placed.pid, index,
					   probe->semaphore ? &probe->interpreter : NULL);
	if (placed.link_fd < 0)
		return placed.link_fd;
	spot->fd = -1;
	g_array_append_val(p->placed, placed);
	process->probed |= UINT64_C(1) << index;
	return 0;
}

static char *explain_tracer(const struct call_task *task)
{
	g_autofree char *name = g_strndup(task->tracer_name, sizeof(task->tracer_name));
	g_autofree char *printable = text_printable(name);
	return g_strdup_printf("Process %u is being traced by %s, and a probe and a debugger's "
			       "breakpoint in one place can kill it.",
			       task->pid, printable);
}

static char *explain_failure(const struct call_task *task, const struct call_probe *probe,
			     int error)
{
	if (error == -EBUSY && task->is_traced)
		return explain_tracer(task);
	if (error == -ENOEXEC)
		return g_strdup_printf(
			"Process %u runs a copy of %s, or can change its code, so no "
			"probe can be put there. Programs copy their code to get huge "
			"pages, as Node does with --use-largepages.",
			task->pid, probe->name);
	if (error == -E2BIG)
		return g_strdup_printf(
			"Each process needs its own probe for each function, and that "
			"makes more than %d. Count fewer functions, or in a target "
			"that selects less.",
			CALL_MAX_PLACED);
	return g_strdup_printf("The kernel refused a probe for %s in %s: %s. It needs "
			       "CONFIG_UPROBE_EVENTS=y, and cannot probe every instruction.",
			       probe->name, probe->file->path, g_strerror(-error));
}

/* Returns whether the process has a probe in a file with the same name as the file of probe
 * `index`. If not, it runs a build of that file which appeared after the count began, and which was
 * never searched for functions. */
static bool has_probe_in_namesake(const struct call_probes *p, const struct call_process *process,
				  guint index)
{
	const char *path = call_plan_probe(p->plan, index)->file->path;
	for (guint i = 0; i < p->plan->probes->len; i++)
		if (process->probed >> i & 1 &&
		    call_spots_same_name(path, call_plan_probe(p->plan, i)->file->path))
			return true;
	return false;
}

/* Gives the process the probes that it lacks. */
static void examine(struct call_probes *p, struct call_process *process, struct call_coverage *c)
{
	const struct call_task *task = &process->task;
	g_autoptr(GArray) spots = NULL;
	int error = call_spots_find(p->plan, (pid_t)task->pid, (pid_t)task->tid, process->probed,
				    &spots);
	if (error < 0) {
		/* Unless the error is a temporary one, the process is probably exiting. If it is
		 * not, the next round fails too and reports the gap. */
		process->has_gap |= !process->examined_pages || trouble_is(error);
		process->examined_pages = 0;
		return;
	}
	process->has_gap = false;
	bool may_change = false;
	for (guint i = 0; i < spots->len; i++) {
		struct call_spot *spot = &g_array_index(spots, struct call_spot, i);
		if (spot->kind == SPOT_ABSENT)
			continue;
		c->had_gaps = true;
		int r = check_spot(task, spot, p->placed->len + p->guards->len)
				?: add_placed(p, process, i, spot);
		process->has_gap |= r < 0;
		may_change |= r == -EBUSY || r == -E2BIG;
		if (r < 0 && r != -ESRCH && !c->obstacle)
			c->obstacle = explain_failure(task, call_plan_probe(p->plan, i), r);
	}
	for (guint i = 0; i < spots->len && process->serial > p->last_first_serial; i++)
		process->has_gap |= g_array_index(spots, struct call_spot, i).has_namesake &&
				    !has_probe_in_namesake(p, process, i);
	process->examined_pages = may_change ? 0 : task->n_code_pages;
}

static void follow_process(struct call_probes *p, struct call_process *process,
			   struct call_coverage *c)
{
	const struct call_task *task = &process->task;
	if (task->is_traced && has_probes(p, task->pid, 0) && !c->danger) {
		c->danger = explain_tracer(task);
		c->is_traced = true;
	}
	/* While the probes from before its exec remain, new probes would count the process's calls
	 * twice. */
	bool is_ready = process->is_settled && !has_probes(p, task->pid, process->serial);
	if (is_ready && !c->danger && process->examined_pages != task->n_code_pages)
		examine(p, process, c);
	c->has_gaps |= !is_ready || process->has_gap;
}

static gboolean is_first_and_settling(gpointer pid, gpointer call_process, gpointer call_probes)
{
	const struct call_process *process = call_process;
	const struct call_probes *p = call_probes;
	return process->serial <= p->last_first_serial && !process->is_settled &&
	       !process->task.is_traced;
}

bool call_probes_are_settling(struct call_probes *p)
{
	return update_roster(p) == 0 &&
	       g_hash_table_find(p->roster.by_pid, is_first_and_settling, p);
}

char *call_probes_find_obstacle(const struct call_probes *p, const struct call_plan *plan)
{
	guint n_needed = 0;
	GHashTableIter processes;
	g_hash_table_iter_init(&processes, p->roster.by_pid);
	for (gpointer process; g_hash_table_iter_next(&processes, NULL, &process);) {
		const struct call_task *task = &((struct call_process *)process)->task;
		g_autoptr(GArray) spots = NULL;
		int error = call_spots_find(plan, (pid_t)task->pid, (pid_t)task->tid, 0, &spots);
		if (trouble_is(error))
			return g_strdup_printf("The code of process %u cannot be read: %s.",
					       task->pid, trouble_name(error));
		for (guint i = 0; spots && i < spots->len; i++) {
			const struct call_spot *spot = &g_array_index(spots, struct call_spot, i);
			int r = spot->kind == SPOT_ABSENT ? 0 : check_spot(task, spot, n_needed++);
			if (r < 0)
				return explain_failure(task, call_plan_probe(plan, i), r);
		}
	}
	return NULL;
}

struct call_coverage call_probes_follow(struct call_probes *p, const struct call_plan *plan)
{
	p->plan = plan;
	struct call_coverage c = {.n_starts = call_counter_n_starts(p->counter)};
	int r = update_roster(p);
	if (r < 0) {
		c.danger = g_strdup_printf("The target's processes cannot be listed: %s.",
					   g_strerror(-r));
		return c;
	}
	GHashTableIter processes;
	g_hash_table_iter_init(&processes, p->roster.by_pid);
	for (gpointer process; g_hash_table_iter_next(&processes, NULL, &process);)
		follow_process(p, process, &c);
	c.had_gaps |= c.has_gaps;

	unsigned n_left = c.danger ? 0 : MAX_REMOVALS_A_ROUND;
	for (guint i = p->placed->len; i-- > 0 && n_left > 0;)
		if (!is_current(p, placed_at(p, i))) {
			remove_placed(p, i);
			n_left--;
		}
	call_probes_release_guards(p);
	return c;
}

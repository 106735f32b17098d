#include "runtime/perf_map/jit_lineage.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/os/file.h"
#include "track/files/trouble.h"

#define PF_FORKNOEXEC 0x40
#define TICK_NS (NSEC_PER_SEC / 100)

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_FLAGS = 9,
	FIELD_START_TIME = 22,
	FIELD_START_CODE = 26,
	FIELD_START_STACK = 28,
};

struct status {
	pid_t parent;
	bool is_forked;
	uint64_t start_ticks;
	struct program_run run;
};

/* Returns false if the process has ended. A zombie has no stack. */
static bool read_status(int proc_fd, struct status *ret)
{
	g_autofree char *text = NULL;
	if (proc_fd < 0 || trouble_note(file_read(proc_fd, "stat", 4096, &text, NULL)) < 0)
		return false;
	const char *name_end = g_strrstr(text, ") ");
	g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", 0);
	uint64_t values[FIELD_START_STACK + 1] = {0};
	for (unsigned i = FIELD_STATE; i <= FIELD_START_STACK && fields[i - FIELD_STATE]; i++)
		values[i] = g_ascii_strtoull(fields[i - FIELD_STATE], NULL, 10);
	*ret = (struct status){(pid_t)values[FIELD_PARENT],
			       values[FIELD_FLAGS] & PF_FORKNOEXEC,
			       values[FIELD_START_TIME],
			       {values[FIELD_START_CODE], values[FIELD_START_STACK]}};
	return ret->run.start_stack;
}

/* Reads the status of a process, and returns whether it belongs to the same run of the program. */
static bool read_relative(const struct jit_lineage *l, pid_t pid, struct status *ret,
			  struct proc_identity *ret_identity)
{
	auto_close int fd = proc_open_living(pid, pid);
	return read_status(fd, ret) && memcmp(&ret->run, &l->run, sizeof(l->run)) == 0 &&
	       (!ret_identity || proc_read_identity(fd, ret_identity) == 0);
}

bool jit_lineage_is_alive(const struct jit_lineage *l, const struct jit_forebear *f)
{
	struct status s;
	return f->start_ticks && read_relative(l, f->pid, &s, NULL) &&
	       s.start_ticks == f->start_ticks;
}

int jit_lineage_open_root(const struct jit_lineage *l, unsigned first)
{
	for (const struct jit_forebear *f = l->forebears + first; f < l->forebears + l->n_forebears;
	     f++) {
		if (!jit_lineage_is_alive(l, f))
			continue;
		auto_close int proc_fd = proc_open_living(f->pid, f->pid);
		int fd = openat(proc_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
		return fd < 0 ? trouble_note(-errno) : fd;
	}
	return -ESRCH;
}

struct jit_lineage jit_lineage_find(const struct inspected *process,
				    const struct ancestors *ancestors, const struct births *births,
				    uint64_t start_ns)
{
	struct jit_lineage l = {0};
	struct status own;
	if (!read_status(process->proc_fd, &own) ||
	    proc_read_identity(process->proc_fd, &l.identity) < 0)
		return (struct jit_lineage){births->n_forks > 0, true, {process->pid}};
	l.is_forked = own.is_forked;
	l.run = own.run;

	/* `child` is the process that the next forebear has forked. */
	struct status child = own;
	uint64_t born_from_ns = start_ns, born_until_ns = start_ns;
	for (unsigned n = 0; n < MAX_ANCESTORS && child.is_forked; n++) {
		bool was_seen = n < births->n_forks;
		struct jit_forebear f = {
			.pid = was_seen ? ancestors->pids[n] : child.parent,
			.born_ns = was_seen ? births->times_ns[n + 1] : 0,
			.forked_from_ns = was_seen ? births->times_ns[n] : born_from_ns,
			.forked_until_ns = was_seen ? births->times_ns[n] : born_until_ns,
		};
		if (f.pid > 0 && read_relative(&l, f.pid, &child, &f.identity) &&
		    child.start_ticks <= own.start_ticks) {
			/* Ticks count from boot, in our time namespace, so only their differences
			 * are used. */
			uint64_t older_ns = (own.start_ticks - child.start_ticks) * TICK_NS;
			born_from_ns = start_ns - MIN(start_ns, older_ns + TICK_NS);
			born_until_ns = MIN(start_ns, born_from_ns + 2 * TICK_NS);
			f.born_ns = f.born_ns ?: born_from_ns;
			f.start_ticks = child.start_ticks;
		} else if (was_seen) {
			bool shares_our_pids = l.identity.inner_pid == process->pid;
			f.identity =
				(struct proc_identity){shares_our_pids ? f.pid : 0, l.identity.uid};
			child = (struct status){.is_forked = n + 1 < births->n_forks};
		} else {
			break;
		}
		l.forebears[l.n_forebears++] = f;
	}
	return l;
}

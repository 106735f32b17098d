#include "shadow.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "tests/unit/unit.h"

#define MAX_REPORTED 12
#define MAX_CALL_LENGTH 8
/* A new thread runs this many instructions of `clone` before it parts from its parent's path. They
 * have the parent's rule, since a table cannot tell the two apart. */
#define STEPS_SHARED_WITH_PARENT 4

/* A call in progress, or one that once was. */
struct call {
	uint64_t resume_pc, resume_sp;
	bool interrupted; /* By a signal: nothing was called, and resume_pc is exact. */
	struct call *outer;
};

struct thread {
	struct call *top;
	struct user_regs_struct last;
	int steps_to_skip;
	bool entering_handler;
};

struct shadow {
	struct tracee *tracee;
	struct shadow_options options;
	GPtrArray *calls;
	GHashTable *threads;
	struct shadow_result result;
};

static void push(struct shadow *s, struct thread *t, struct call call)
{
	call.outer = t->top;
	t->top = g_memdup2(&call, sizeof(call));
	g_ptr_array_add(s->calls, t->top);
}

/* The latest call that would resume there. */
static struct call *find_call(const struct shadow *s, uint64_t pc, uint64_t sp)
{
	for (size_t i = s->calls->len; i-- > 0;) {
		struct call *call = s->calls->pdata[i];
		if (call->resume_pc == pc && call->resume_sp == sp)
			return call;
	}
	return NULL;
}

static bool is_computed_jump(uint64_t code)
{
	return (code & 0x38ff) == 0x20ff;
}

static void follow_switch(struct shadow *s, struct thread *t, pid_t tid,
			  const struct user_regs_struct *r)
{
	uint64_t code = tracee_word(tid, t->last.rip);
	bool returned = (code & 0xff) == 0xc3, jumped = is_computed_jump(code);
	struct call *call = returned || jumped ? find_call(s, r->rip, r->rsp) : NULL;
	if (call) {
		t->top = call->outer;
	} else if (returned) { /* Into a new coroutine. */
		t->top = NULL;
		push(s, t, (struct call){tracee_word(tid, r->rsp), r->rsp + 8, false, NULL});
	}
}

static void follow_step(struct shadow *s, struct thread *t, pid_t tid)
{
	struct user_regs_struct r = tracee_registers(tid);
	uint64_t pushed = r.rsp != t->last.rsp ? tracee_word(tid, r.rsp) : 0;
	if (t->entering_handler) {
		push(s, t, (struct call){t->last.rip, t->last.rsp, true, NULL});
		push(s, t, (struct call){pushed, r.rsp + 8, false, NULL});
	} else if (r.rsp == t->last.rsp - 8 && pushed - t->last.rip - 1 < MAX_CALL_LENGTH &&
		   (r.rip > pushed || r.rip < t->last.rip)) {
		push(s, t, (struct call){pushed, t->last.rsp, false, NULL});
	} else if (t->top && r.rip == t->top->resume_pc && r.rsp == t->top->resume_sp) {
		t->top = t->top->outer;
	} else if (s->options.switches_stack) {
		follow_switch(s, t, tid, &r);
	} else if (t->top && r.rsp > t->top->resume_sp &&
		   is_computed_jump(tracee_word(tid, t->last.rip))) {
		t->top = NULL; /* musl's loader leaves its frames for the program's entry. */
	}
	t->entering_handler = false;
	t->last = r;
}

static bool agrees(const struct walk *walk, const struct call *call)
{
	for (size_t i = 1; i < walk->n_frames; i++, call = call->outer)
		if (!call || walk->pcs[i] != call->resume_pc - !call->interrupted)
			return false;
	return !walk->whole || !call;
}

static void check(struct shadow *s, struct thread *t, pid_t tid)
{
	if (t->steps_to_skip > 0) {
		t->steps_to_skip--;
		return;
	}
	struct walk walk;
	tracee_walk(s->tracee, tid, &walk);
	bool right = agrees(&walk, t->top);
	if (!right && s->options.switches_stack && walk.n_frames > 1)
		right = agrees(&walk, find_call(s, walk.pcs[1] + 1, walk.sps[1]));
	s->result.n_steps++;
	if ((!right || !walk.whole) && s->options.excused) {
		g_autofree char *folded = tracee_fold(s->tracee, &walk);
		if (g_regex_match_simple(s->options.excused, folded, 0, 0))
			return;
	}
	s->result.n_wrong += !right;
	s->result.n_cut += right && !walk.whole;
	if ((!right || !walk.whole) && s->result.n_cut + s->result.n_wrong <= MAX_REPORTED)
		tracee_describe(s->tracee, right ? "cut" : "wrong", &walk, s->result.report);
}

static struct thread *add_thread(struct shadow *s, pid_t tid)
{
	struct thread *t = g_new0(struct thread, 1);
	t->last = tracee_registers(tid);
	g_hash_table_insert(s->threads, GINT_TO_POINTER(tid), t);
	return t;
}

static void run_to_breakpoint(struct shadow *s)
{
	pid_t pid = s->tracee->pid;
	int status;
	ptrace(PTRACE_CONT, pid, 0, 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);

	struct walk walk;
	tracee_walk(s->tracee, pid, &walk);
	assert_true(walk.whole);
	assert_in_range(walk.n_frames, 3, 5); /* main(), _start and what libc has between. */
	struct thread *t = add_thread(s, pid);
	for (size_t i = walk.n_frames - 1; i > 0; i--)
		push(s, t, (struct call){walk.pcs[i] + 1, walk.sps[i], false, NULL});
}

static void on_stop(struct shadow *s, pid_t tid, int status)
{
	struct thread *t = g_hash_table_lookup(s->threads, GINT_TO_POINTER(tid));
	int number = WSTOPSIG(status);
	if (!t) {
		t = add_thread(s, tid);
		/* A child of vfork has its parent's stack. */
		struct thread *main =
			g_hash_table_lookup(s->threads, GINT_TO_POINTER(s->tracee->pid));
		if (t->last.rsp == main->last.rsp)
			t->top = main->top;
		else
			t->steps_to_skip = STEPS_SHARED_WITH_PARENT - 1;
	} else if (status >> 16 == 0) {
		follow_step(s, t, tid);
		check(s, t, tid);
	}
	t->entering_handler = number == SIGUSR1 || number == SIGUSR2;
	ptrace(PTRACE_SINGLESTEP, tid, 0, t->entering_handler ? number : 0);
}

struct shadow_result shadow_run(const char *dir, const char *command, struct shadow_options options)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct shadow s = {
		.tracee = tracee_start(dir, command),
		.options = options,
		.calls = calls,
		.threads = threads,
		.result.report = g_string_new(""),
	};
	pid_t pid = s.tracee->pid, tid;
	if (options.from_start)
		add_thread(&s, pid);
	else
		run_to_breakpoint(&s);

	int status;
	ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
	while ((tid = waitpid(-pid, &status, __WALL)) > 0) {
		if (!WIFSTOPPED(status)) {
			assert_int_equal(status, 0);
			continue;
		}
		assert_int_not_equal(WSTOPSIG(status), SIGSEGV);
		on_stop(&s, tid, status);
	}
	tracee_free(s.tracee);
	return s.result;
}

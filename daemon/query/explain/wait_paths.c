#include "query/explain/wait_paths.h"

#include "base/clock.h"
#include "query/explain/wakers.h"

/* A thread is idle on a path if it runs for less than the first share of its time, and waits on
 * that path for more than the second. */
#define IDLE_MAX_CPU_SHARE 0.02
#define IDLE_MIN_PATH_SHARE 0.5
#define STUCK_MIN_NS (450 * NSEC_PER_MSEC)
#define N_CALLERS_SHOWN 4
/* The number of frames, from the innermost, that are searched for a known waiting function. */
#define N_FRAMES_JUDGED 12

static const struct reason {
	const char *name, *phrase;
	enum wait_nature nature;
} reasons[] = {
	{WAIT_REASON_RUNNABLE, "for a CPU", WAIT_HELD_UP},
	{WAIT_REASON_SLEEP, "in a sleep", WAIT_BY_CHOICE},
	{WAIT_REASON_LOCK, "for a lock", WAIT_HELD_UP},
	{WAIT_REASON_GIL, "for the GIL", WAIT_HELD_UP},
	{WAIT_REASON_DISK, "for the disk", WAIT_HELD_UP},
	{WAIT_REASON_POLL, "for a socket or pipe", WAIT_BY_CHOICE},
	{WAIT_REASON_PAGE_FAULT, "for a page fault", WAIT_HELD_UP},
	{WAIT_REASON_CHILD, "for a child", WAIT_BY_CHOICE},
	{WAIT_REASON_OTHER, "in the kernel", WAIT_HELD_UP},
};

/* These lists hold substrings of function names. */
static const char *const event_loops[] = {"epoll_wait",     "epoll_pwait",   "runtime.netpoll",
					  "io_uring_enter", "__sys_accept4", NULL};
static const char *const event_waits[] = {"pthread_cond_",
					  "pthread_join",
					  "sem_wait",
					  "sem_timedwait",
					  "Condvar::wait",
					  "thread::park",
					  "Parker::park",
					  "runtime.notesleep",
					  "runtime.notetsleep",
					  "PosixSemaphore::",
					  NULL};
/* The JVM builds its locks on condition variables, so these override a match in event_waits. */
static const char *const lock_waits[] = {"ObjectMonitor::enter", "ObjectMonitor::EnterI", NULL};

static const struct reason *find_reason(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
		if (g_str_equal(reasons[i].name, name))
			return &reasons[i];
	return NULL;
}

static const struct function *function_at(const struct wait_paths *w, uint32_t node)
{
	return profile_frame_function(w->profile, w->tree->nodes[node].frame);
}

static bool has_part(const struct function *f, const char *const parts[])
{
	for (; *parts; parts++)
		if (strstr(f->name, *parts))
			return true;
	return false;
}

static bool is_threading(const struct function *f)
{
	return f->language && language_matches(f->language->thread_files, f->file);
}

/* Judges a wait by its innermost language frame, which is `node`. */
static bool language_waits_for_event(const struct wait_paths *w, uint32_t node)
{
	const struct function *f = function_at(w, node);
	const char *dot = strrchr(f->name, '.');
	if (!is_threading(f) ||
	    !language_matches(f->language->idle_functions, dot ? dot + 1 : f->name))
		return false;
	for (; node && is_threading(function_at(w, node)); node = w->tree->nodes[node].parent)
		if (language_matches(f->language->lock_functions, function_at(w, node)->name))
			return false;
	return true;
}

/* Returns the activity that a marker stands for or, with --native, that the frames show. */
static const struct runtime_activity *find_activity(const struct wait_paths *w, uint32_t node)
{
	for (unsigned i = 0; node && i < N_FRAMES_JUDGED; i++, node = w->tree->nodes[node].parent) {
		const struct function *f = function_at(w, node);
		const struct runtime_activity *a = f->activity;
		if (a && (f->kind == FUNCTION_MARKER || (a->label && !a->threads && !a->callers)))
			return a;
		if (f->language && !f->runtime)
			break;
	}
	return NULL;
}

static bool waits_for_event(const struct wait_paths *w, uint32_t node)
{
	bool is_event = false;
	for (unsigned i = 0; node && i < N_FRAMES_JUDGED; i++, node = w->tree->nodes[node].parent) {
		const struct function *f = function_at(w, node);
		/* An unread frame may be a pool's as well as a lock's, so the native ones decide.
		 */
		if (f->language && f->language->is_on_native_stack && f->unnamed)
			break;
		if (f->language && !f->runtime)
			return language_waits_for_event(w, node);
		if (has_part(f, lock_waits))
			return false;
		is_event |= has_part(f, event_waits);
	}
	return is_event;
}

static bool is_mere_marker(const struct function *f)
{
	return f->kind == FUNCTION_MARKER && !f->activity;
}

static uint32_t leave_kernel(const struct wait_paths *w, uint32_t leaf)
{
	uint32_t node = leaf;
	while (node && function_at(w, node)->kind == FUNCTION_KERNEL)
		node = w->tree->nodes[node].parent;
	return node && !is_mere_marker(function_at(w, node)) ? node : leaf;
}

static bool is_sleep(const char *reason)
{
	return g_str_equal(reason, WAIT_REASON_LOCK) || g_str_equal(reason, WAIT_REASON_SLEEP);
}

static enum wait_nature judge(const struct wait_paths *w, uint32_t leaf, const char *name)
{
	const struct reason *reason = find_reason(name);
	uint32_t node = leave_kernel(w, leaf);
	const struct runtime_activity *activity = find_activity(w, node);
	if (activity && is_sleep(name))
		return activity->is_by_choice ? WAIT_BY_CHOICE : WAIT_HELD_UP;
	if (g_str_equal(name, WAIT_REASON_LOCK) && waits_for_event(w, node))
		return WAIT_BY_CHOICE;
	/* Kernel threads wait for work like this: for no specific reason, and with no user
	 * stack. */
	if (g_str_equal(name, WAIT_REASON_OTHER) && function_at(w, node)->kind == FUNCTION_KERNEL)
		return WAIT_EVENT_LOOP;
	bool is_poll = g_str_equal(name, WAIT_REASON_POLL);
	for (unsigned i = 0; is_poll && leaf && i < N_FRAMES_JUDGED; i++) {
		if (has_part(function_at(w, leaf), event_loops))
			return WAIT_EVENT_LOOP;
		leaf = w->tree->nodes[leaf].parent;
	}
	return reason ? reason->nature : WAIT_HELD_UP;
}

/* Adds up waiting time by struct key. It has room for one key for each of the profile's waits. */
struct tally {
	struct intern keys;
	uint64_t *times_ns;
};

/* `place` is a call tree node or the index of a path. `other` is a thread, except that
 * assign_paths() puts the idle flag there to identify a path. */
struct key {
	const char *reason;
	uint32_t place, other;
};

static struct tally tally_new(const struct profile *p)
{
	return (struct tally){INTERN_INIT(struct key), g_new0(uint64_t, p->waits->len)};
}

static void tally_clear(struct tally *t)
{
	intern_clear(&t->keys);
	g_free(t->times_ns);
}

static uint64_t *tally_at(struct tally *t, struct key key)
{
	return &t->times_ns[intern_add(&t->keys, &key)];
}

static struct key thread_key(const struct wait_paths *w, const struct wait *wait)
{
	return (struct key){wait->reason, leave_kernel(w, w->tree->node_of_stack[wait->stack]),
			    wait->thread};
}

static bool is_at_rest(const struct thread *t, uint64_t path_ns)
{
	double all_ns = (double)t->all_running_ns + (double)t->all_waiting_ns;
	return (double)t->all_running_ns < IDLE_MAX_CPU_SHARE * all_ns &&
	       (double)path_ns > IDLE_MIN_PATH_SHARE * all_ns;
}

/* Creates the paths and assigns each wait to one. Idleness is judged for each thread, so one call
 * path and reason can give two paths: one for the idle threads and one for the others. */
static void assign_paths(struct wait_paths *w)
{
	const struct profile *p = w->profile;
	struct tally by_thread = tally_new(p);
	struct intern keys = INTERN_INIT(struct key);
	for (guint i = 0; i < p->waits->len; i++)
		*tally_at(&by_thread, thread_key(w, profile_wait(p, i))) +=
			profile_wait(p, i)->time_ns;
	for (guint i = 0; i < p->waits->len; i++) {
		const struct wait *wait = profile_wait(p, i);
		struct key key = thread_key(w, wait);
		enum wait_nature nature =
			judge(w, w->tree->node_of_stack[wait->stack], wait->reason);
		key.other = nature != WAIT_HELD_UP &&
			    is_at_rest(profile_thread(p, wait->thread), *tally_at(&by_thread, key));
		const struct runtime_activity *activity =
			is_sleep(key.reason) ? find_activity(w, key.place) : NULL;
		key.other |= activity && activity->is_idle;
		w->path_of_wait[i] = intern_add(&keys, &key);
		if (w->path_of_wait[i] == w->n_paths)
			w->paths[w->n_paths++] = (struct wait_path){
				key.place, key.reason, nature,
				activity,  key.other,  .waker_wait = PROFILE_NONE};
	}
	intern_clear(&keys);
	tally_clear(&by_thread);
}

/* Returns true if a long wait was still going on when the recording of waits or the range ended.
 * The last slot of a recording may be very short, so the wait has to appear in that slot but need
 * not fill it. */
static bool is_stuck(const struct profile *p, const struct wait *wait)
{
	uint32_t next = wait->last_slot + 1;
	bool is_in_last = next == p->slots->len ||
			  profile_slot(p, next)->source != profile_slot(p, next - 1)->source ||
			  !profile_slot(p, next)->summary.wait_period_ns;
	return is_in_last && wait->unbroken_end >= wait->last_slot && !wait->waker_tid &&
	       !wait->is_waker_unknown && wait->unbroken_ns >= STUCK_MIN_NS;
}

static void add_up(struct wait_paths *w)
{
	const struct profile *p = w->profile;
	struct tally threads = tally_new(p);
	g_autofree uint64_t *most_ns = g_new0(uint64_t, w->n_paths);
	for (guint i = 0; i < p->waits->len; i++) {
		const struct wait *wait = profile_wait(p, i);
		size_t index = w->path_of_wait[i];
		struct wait_path *path = &w->paths[index];
		path->time_ns += wait->time_ns;
		path->n_samples += wait->n_samples;
		if (is_stuck(p, wait)) {
			path->n_stuck++;
			path->stuck_ns = MAX(path->stuck_ns, wait->unbroken_ns);
		}

		uint64_t *sum_ns = tally_at(&threads, (struct key){NULL, index, wait->thread});
		path->n_threads += !*sum_ns;
		if ((*sum_ns += wait->time_ns) >= most_ns[index]) {
			most_ns[index] = *sum_ns;
			path->thread = wait->thread;
		}
	}
	tally_clear(&threads);
}

struct wait_paths *wait_paths_new(const struct profile *p, const struct call_tree *tree)
{
	struct wait_paths *w = g_new(struct wait_paths, 1);
	*w = (struct wait_paths){p, tree, g_new0(struct wait_path, p->waits->len),
				 .path_of_wait = g_new0(uint32_t, p->waits->len)};
	assign_paths(w);
	add_up(w);
	wakers_name(w);
	return w;
}

void wait_paths_free(struct wait_paths *w)
{
	if (!w)
		return;
	g_free(w->paths);
	g_free(w->path_of_wait);
	g_free(w);
}

static bool is_plumbing(const struct wait_paths *w, uint32_t node)
{
	static const char *const libraries[] = {"libc.so", "libc-2", "libpthread", "ld-musl",
						"libstdc++"};
	const struct function *f = function_at(w, node);
	const char *object =
		f->object == PROFILE_NONE ? "" : profile_object(w->profile, f->object)->name;
	for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
		if (g_str_has_prefix(object, libraries[i]))
			return true;
	return is_threading(f) || f->kind == FUNCTION_MARKER || (f->language && f->unnamed);
}

/* The standard libraries of C++ and Rust are largely compiled into the program. */
static bool is_standard(const struct function *f)
{
	return g_str_has_prefix(f->name, "std::") || g_str_has_prefix(f->name, "__gthread_") ||
	       g_str_has_prefix(f->name, "__gnu_cxx::") ||
	       (f->language && language_matches(f->language->standard_files, f->file));
}

static uint32_t caller_node(const struct wait_paths *w, const struct wait_path *path)
{
	uint32_t script = path->node;
	while (script && (!function_at(w, script)->language || function_at(w, script)->runtime))
		script = w->tree->nodes[script].parent;
	if (!script && path->node && function_at(w, path->node)->activity)
		return path->node;
	/* Where a runtime's standard library is partly native, that part is not the program's. */
	const struct language *l = script ? function_at(w, script)->language : NULL;
	uint32_t node = l && l->standard_files ? script : path->node;
	while (node && is_plumbing(w, node))
		node = w->tree->nodes[node].parent;
	uint32_t own = node;
	while (own && (is_plumbing(w, own) || is_standard(function_at(w, own)) ||
		       (l && l->standard_files && !function_at(w, own)->language)))
		own = w->tree->nodes[own].parent;
	/* With no debug information, a thread's whole body may be inlined into std::thread's. */
	return own ?: node ?: script ?: path->node;
}

uint32_t wait_path_caller(const struct wait_paths *w, const struct wait_path *path)
{
	return w->tree->nodes[caller_node(w, path)].frame;
}

char *wait_path_text(const struct wait_paths *w, const struct wait_path *path, bool whole)
{
	const struct call_node *nodes = w->tree->nodes;
	uint32_t caller = caller_node(w, path), caller_depth = nodes[caller].depth;
	/* A pool's idle worker has only the standard library's frames. */
	bool has_own = !function_at(w, caller)->language || !is_standard(function_at(w, caller));
	GString *text = g_string_new(NULL);
	for (uint32_t n = path->node; n; n = nodes[n].parent) {
		/* Of the library's frames, show only the one that the program called. */
		bool is_activity =
			function_at(w, n)->kind == FUNCTION_MARKER && function_at(w, n)->activity;
		if (!whole && nodes[n].depth > caller_depth + 1 && !is_activity)
			continue;
		bool is_cut = !whole && nodes[n].depth + N_CALLERS_SHOWN < caller_depth;
		bool is_elided = is_cut || (!whole && has_own && nodes[n].depth < caller_depth &&
					    is_standard(function_at(w, n)));
		if (is_elided && g_str_has_prefix(text->str, "... > "))
			continue;
		g_autofree char *label = g_strdup(is_elided ? "..." : function_at(w, n)->label);
		if (text->len)
			g_string_prepend(text, whole ? ";" : " > ");
		g_string_prepend(text, whole ? g_strdelimit(label, ";", ':') : label);
		if (is_cut)
			break;
	}
	return g_string_free(text, FALSE);
}

const char *wait_path_phrase(const struct wait_path *path)
{
	const struct reason *reason = find_reason(path->reason);
	if (path->activity)
		return path->activity->phrase;
	if (g_str_equal(path->reason, WAIT_REASON_LOCK) && path->nature != WAIT_HELD_UP)
		return "for a condition";
	return reason ? reason->phrase : path->reason;
}

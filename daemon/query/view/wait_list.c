/* The `waits` view shows where threads were off-CPU and why. Idle threads are listed separately. */
#include "query/explain/wait_paths.h"
#include "query/reply/wording.h"
#include "query/report/cells.h"

#define USUAL_LIMIT_PERCENT 0.5
#define MAX_IDLE_ROWS 10

static const struct column columns[] = {
	{"percent", "Share", COLUMN_PERCENT, FOR_ALL},
	{"time_s", "Seconds", COLUMN_SECONDS, FOR_ALL},
	{"samples", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"reason", "Reason", COLUMN_TEXT, FOR_ALL},
	{"state", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"function", "Waits in", COLUMN_TEXT, FOR_ALL},
	PLACE_COLUMNS,
	{"who", "Thread", COLUMN_TEXT, FOR_PEOPLE},
	{"threads", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"tid", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"thread", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"ended_by", "Ended by", COLUMN_TEXT, FOR_PEOPLE},
	{"wakers", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"waker_tid", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"waker", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"path", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"waker_unknown_samples", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	DETAIL_COLUMN,
};

/* One of the report's two parts: the idle paths, or all the others. A path's share is relative to
 * the time of its own part. */
struct part {
	GPtrArray *paths;
	uint64_t time_ns;
};

static bool is_stuck(const struct wait_path *path)
{
	return path->n_stuck && path->nature == WAIT_HELD_UP;
}

static void name_thread(json_t *cells, const char *key, const char *name, uint32_t tid,
			uint32_t n_threads)
{
	if (n_threads > 1)
		cells_printf(cells, key, "%s (%u) +%u", name, tid, n_threads - 1);
	else
		cells_printf(cells, key, "%s (%u)", name, tid);
}

static void add_waker(json_t *cells, const struct profile *p, const struct wait_path *path)
{
	json_object_set_new(cells, "waker_unknown_samples",
			    json_integer((json_int_t)path->n_wakers_unknown));
	if (path->waker_wait == PROFILE_NONE && path->n_wakers_unknown)
		cells_printf(cells, "ended_by", "?");
	if (path->waker_wait == PROFILE_NONE)
		return;
	const struct wait *w = profile_wait(p, path->waker_wait);
	name_thread(cells, "ended_by", w->waker_name, w->waker_tid, path->n_wakers);
	json_object_update_new(cells, json_pack("{ss sI}", "waker", w->waker_name, "waker_tid",
						(json_int_t)w->waker_tid));
}

static double share_of(const struct part *part, const struct wait_path *path)
{
	return 100 * (double)path->time_ns / (double)MAX(part->time_ns, 1);
}

static void add_row(const struct query *q, const struct wait_paths *w, const struct part *part,
		    const struct wait_path *path)
{
	const struct profile *p = w->profile;
	const struct thread *t = profile_thread(p, path->thread);
	bool is_text = request_is_text(q->request);
	g_autofree char *text = wait_path_text(w, path, !is_text);
	const char *state = path->is_idle ? "idle" : is_stuck(path) ? "stuck" : "waiting";
	json_t *cells =
		json_pack("{sf sf sI ss ss sI sI ss sI ss}", "percent", share_of(part, path),
			  "time_s", (double)path->time_ns / 1e9, "samples",
			  (json_int_t)path->n_samples, "reason", path->reason, "state", state,
			  "threads", (json_int_t)path->n_threads, "tid", (json_int_t)t->tid,
			  "thread", t->name, "wakers", (json_int_t)path->n_wakers, "path", text);
	cells_name_frame(cells, p, wait_path_caller(w, path));
	name_thread(cells, "who", t->name, t->tid, path->n_threads);
	add_waker(cells, p, path);
	reply_row(q->reply, is_stuck(path) ? STYLE_RED : STYLE_PLAIN, cells);
	if (!is_text)
		return;
	reply_line(q->reply, STYLE_DIM, "        %s", text);
	if (is_stuck(path))
		reply_line(q->reply, STYLE_RED,
			   "        %s still waiting at the end of the range, after %s or more",
			   wording_count(path->n_stuck, "thread").text,
			   wording_duration((double)path->stuck_ns).text);
}

static int compare_paths(const void *left, const void *right)
{
	const struct wait_path *a = *(struct wait_path *const *)left;
	const struct wait_path *b = *(struct wait_path *const *)right;
	return (a->time_ns < b->time_ns) - (a->time_ns > b->time_ns);
}

static struct part take_part(const struct wait_paths *w, bool is_idle)
{
	struct part part = {g_ptr_array_new()};
	for (uint32_t i = 0; i < w->n_paths; i++) {
		struct wait_path *path = &w->paths[i];
		if (path->is_idle == is_idle) {
			g_ptr_array_add(part.paths, path);
			part.time_ns += path->time_ns;
		}
	}
	g_ptr_array_sort(part.paths, compare_paths);
	return part;
}

static void list_part(const struct query *q, const struct wait_paths *w, bool is_idle, double limit)
{
	struct part part = take_part(w, is_idle);
	g_autoptr(GPtrArray) paths = part.paths;
	bool is_text = request_is_text(q->request);
	if (is_text && is_idle && paths->len) {
		reply_blank_line(q->reply);
		reply_span(q->reply, STYLE_HEADING, "Idle threads");
		reply_line(q->reply, STYLE_PLAIN, ": they hardly ran, and wait by choice");
	}
	if (is_text && !is_idle && !paths->len)
		reply_line(q->reply, STYLE_GREEN, "Only idle threads waited.");
	if (is_text && paths->len)
		reply_table(q->reply, columns, G_N_ELEMENTS(columns));

	bool is_brief = is_text && is_idle && !request_option(q->request, "limit");
	uint64_t rest_ns = 0, n_hidden = 0;
	for (guint i = 0; i < paths->len; i++) {
		const struct wait_path *path = paths->pdata[i];
		if (is_stuck(path) ||
		    (share_of(&part, path) >= limit && !(is_brief && i >= MAX_IDLE_ROWS))) {
			add_row(q, w, &part, path);
		} else {
			rest_ns += path->time_ns;
			n_hidden++;
		}
	}
	if (n_hidden)
		reply_remark(q->reply, "%s in %s; --limit 0 shows all",
			     wording_share(rest_ns, part.time_ns).text,
			     wording_count(n_hidden, "more path").text);
}

static void explain_unknown_wakers(const struct query *q, const struct wait_paths *w)
{
	uint64_t n = 0;
	for (uint32_t i = 0; i < w->n_paths; i++)
		n += w->paths[i].n_wakers_unknown;
	if (!n || !request_is_text(q->request))
		return;
	reply_blank_line(q->reply);
	reply_line(q->reply, STYLE_YELLOW,
		   "Who ended the wait is unknown in %s: the host was over max_wakeups.",
		   wording_count(n, "sample").text);
}

int view_waits(const struct query *q, const struct profile *p)
{
	double limit;
	int r = cells_limit(q, USUAL_LIMIT_PERCENT, &limit);
	if (r < 0)
		return r;
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, HEAVIEST_FIRST);
	auto_free(wait_paths) w = wait_paths_new(p, tree);
	if (!request_is_text(q->request))
		reply_table(q->reply, columns, G_N_ELEMENTS(columns));
	list_part(q, w, false, limit);
	list_part(q, w, true, limit);
	explain_unknown_wakers(q, w);
	return 0;
}

#include "query/view/explain_stalls.h"

#include "proto/varlink.h"
#include "query/costs/service_costs.h"
#include "query/explain/wakers.h"
#include "query/reply/wording.h"
#include "query/report/cells.h"
#include "query/report/command_line.h"

#define MAX_STALLS_FOR_PEOPLE 5
#define MAX_SPANS_LISTED 8

static struct words range_of(const struct profile *p, const struct stall_span *span)
{
	return wording_range(profile_slot(p, span->first)->summary.number,
			     profile_slot(p, span->end - 1)->summary.number);
}

static char *waits_command(const struct query *q, const struct profile *p,
			   const struct stall_span *span)
{
	GString *line = command_line_new(q, q->sources->pdata[profile_slot(p, span->first)->source],
					 "waits");
	command_line_add(line, "--slots", range_of(p, span).text);
	return g_string_free(line, FALSE);
}

static void describe_others(struct reply *reply, const struct profile *p, const struct stall *s)
{
	g_autoptr(GString) list = g_string_new(NULL);
	guint n = 0;
	for (guint i = 0; i < s->spans->len; i++) {
		const struct stall_span *span = &g_array_index(s->spans, struct stall_span, i);
		if (span->first != s->largest.first && n++ < MAX_SPANS_LISTED)
			g_string_append_printf(list, "%s%s", list->len ? ", " : "",
					       range_of(p, span).text);
	}
	if (n > MAX_SPANS_LISTED)
		g_string_append_printf(list, " and %u more", n - MAX_SPANS_LISTED);
	if (n)
		reply_line(reply, STYLE_PLAIN, "  Likewise in: %s.", list->str);
}

static void describe_place(struct reply *reply, const struct wait_paths *w, const struct stall *s)
{
	const struct profile *p = w->profile;
	const struct wait_path *path = s->path;
	const struct thread *t = profile_thread(p, path->thread);
	g_autofree char *text = wait_path_text(w, path, false);
	const char *service = service_costs_has_services(p) ? t->service : "";
	reply_span(reply, STYLE_PLAIN, s->is_anywhere ? "  most of all in " : "  in ");
	reply_span(reply, STYLE_RED, "%s",
		   profile_frame_function(p, wait_path_caller(w, path))->label);
	reply_line(reply, STYLE_PLAIN, ", thread %s (%u)%s%s%s", t->name, t->tid,
		   *service ? " of " : "", service, path->n_threads > 1 ? " and others" : "");
	reply_line(reply, STYLE_PLAIN, "    path: %s", text);
	struct ending ending = wakers_of_slots(w, path, s->largest.first, s->largest.end);
	if (ending.waker_wait != PROFILE_NONE)
		reply_line(reply, STYLE_PLAIN, "    ended by: %s (%u)%s",
			   profile_wait(p, ending.waker_wait)->waker_name,
			   profile_wait(p, ending.waker_wait)->waker_tid,
			   ending.has_unknown ? " where known, as the host was over max_wakeups"
					      : "");
	else if (ending.has_unknown)
		reply_line(reply, STYLE_PLAIN,
			   "    ended by: unknown, as the host was over max_wakeups");
	if (path->n_stuck)
		reply_line(reply, STYLE_RED, "  %s still waiting there at the end of the range.",
			   wording_count(path->n_stuck, "thread").text);
	if (g_str_equal(path->reason, WAIT_REASON_RUNNABLE))
		reply_line(reply, STYLE_PLAIN,
			   "  The host was short of CPUs, or a cgroup's CPU limit was reached.");
}

static void describe(const struct query *q, const struct wait_paths *w, const struct stall *s)
{
	const struct profile *p = w->profile;
	const struct stall_span *span = &s->largest;
	reply_span(q->reply, STYLE_HEADING, "Slot%s %s", span->end - span->first > 1 ? "s" : "",
		   range_of(p, span).text);
	reply_span(q->reply, STYLE_PLAIN, ", at ");
	reply_time_span(q->reply, STYLE_PLAIN, profile_slot(p, span->first)->summary.start_wall_ns);
	reply_span(q->reply, STYLE_PLAIN, ": a stall. Threads waited %s %s",
		   wording_duration(span->wait_ns).text, wait_path_phrase(s->path));
	double usual_ns = s->usual * span->active_ns;
	if (usual_ns < 0.9 * span->wait_ns)
		reply_span(q->reply, STYLE_PLAIN, ", usually %s",
			   usual_ns > 0 ? wording_duration(usual_ns).text : "not at all");
	reply_line(q->reply, STYLE_PLAIN, ".");
	describe_place(q->reply, w, s);
	describe_others(q->reply, p, s);
	g_autofree char *command = waits_command(q, p, span);
	reply_command(q->reply, command);
	reply_blank_line(q->reply);
}

static void add_rows(const struct query *q, const struct wait_paths *w, const struct stall *s)
{
	const struct profile *p = w->profile;
	g_autofree char *path = wait_path_text(w, s->path, true);
	for (guint i = 0; i < s->spans->len; i++) {
		const struct stall_span *span = &g_array_index(s->spans, struct stall_span, i);
		const struct profile_slot *first = profile_slot(p, span->first);
		g_autofree char *command = waits_command(q, p, span);
		json_t *cells = json_pack(
			"{ss sI sI sI ss ss ss so ss sf sf}", "host", first->host, "first_slot",
			(json_int_t)first->summary.number, "last_slot",
			(json_int_t)profile_slot(p, span->end - 1)->summary.number, "start",
			(json_int_t)first->summary.start_wall_ns, "kind", "stall", "function",
			profile_frame_function(p, wait_path_caller(w, s->path))->label, "path",
			path, "command", json_text(command), "reason", s->path->reason, "wait_s",
			span->wait_ns / 1e9, "usual_wait_s", s->usual * span->active_ns / 1e9);
		cells_name_service(cells, source_target(q->sources->pdata[first->source]),
				   profile_thread(p, s->path->thread)->service);
		reply_row(q->reply, STYLE_PLAIN, cells);
	}
}

void explain_stalls(const struct query *q, const struct wait_paths *w, GArray *stalls)
{
	bool is_text = request_is_text(q->request);
	guint n_shown = is_text ? MIN(stalls->len, MAX_STALLS_FOR_PEOPLE) : stalls->len;
	for (guint i = 0; i < n_shown; i++)
		(is_text ? describe : add_rows)(q, w, &g_array_index(stalls, struct stall, i));
	if (n_shown < stalls->len) {
		reply_line(q->reply, STYLE_PLAIN, "--format tsv lists %s too.",
			   wording_count(stalls->len - n_shown, "smaller stall").text);
		reply_blank_line(q->reply);
	}
}

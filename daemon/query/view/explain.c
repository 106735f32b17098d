/* The `explain` view reports which slots are unusual, which call path accounts for each, and which
 * command to run next. The analysis is in query/explain/; this file presents its results. */
#include <inttypes.h>

#include "proto/varlink.h"
#include "query/costs/service_costs.h"
#include "query/explain/finding.h"
#include "query/explain/vicinity.h"
#include "query/model/function_choice.h"
#include "query/reply/wording.h"
#include "query/report/causes.h"
#include "query/report/cells.h"
#include "query/report/command_line.h"
#include "query/scope/subject.h"
#include "query/view/explain_stalls.h"

#define MAX_FINDINGS_FOR_PEOPLE 5
#define MAX_FINDINGS_FOR_PROGRAMS 100
#define MAX_EPISODES_LISTED 8
#define MAX_BASELINE_SLOTS 60

static const struct column columns[] = {
	{"host", NULL, COLUMN_TEXT, FOR_ALL},
	{"first_slot", NULL, COLUMN_COUNT, FOR_ALL},
	{"last_slot", NULL, COLUMN_COUNT, FOR_ALL},
	{"start", NULL, COLUMN_TIME, FOR_ALL},
	{"kind", NULL, COLUMN_TEXT, FOR_ALL},
	{"core_percent", NULL, COLUMN_PERCENT, FOR_ALL},
	{"usual_core_percent", NULL, COLUMN_PERCENT, FOR_ALL},
	{"function", NULL, COLUMN_TEXT, FOR_ALL},
	{"path", NULL, COLUMN_TEXT, FOR_ALL},
	{"command", NULL, COLUMN_TEXT, FOR_ALL},
	{"reason", NULL, COLUMN_TEXT, FOR_ALL},
	{"wait_s", NULL, COLUMN_SECONDS, FOR_ALL},
	{"usual_wait_s", NULL, COLUMN_SECONDS, FOR_ALL},
	{"target", NULL, COLUMN_TEXT, FOR_ALL},
	{"service", NULL, COLUMN_TEXT, FOR_ALL},
};

/* The report on one source. Sources are explained separately, since each has its own slot numbers
 * and its own usual behaviour. */
struct report {
	const struct query *q;
	const struct profile *p;
	const struct source *source;
	const struct unusual *unusual;
	GArray *stalls;
	bool has_services; /* There are several. */
};

static const struct profile_slot *slot_at(const struct report *r, size_t index)
{
	return profile_slot(r->p, r->unusual->first + index);
}

static struct words range_of(const struct report *r, size_t first, size_t end)
{
	return wording_range(slot_at(r, first)->summary.number,
			     slot_at(r, end - 1)->summary.number);
}

/* Returns the service in which the finding's main cause changed most during the episode, against
 * the usual slots nearby. Returns NULL if that is unknown. */
static const char *service_of(const struct report *r, const struct finding *f,
			      const struct episode *e)
{
	g_autoptr(GArray) usual = g_array_new(FALSE, FALSE, sizeof(guint));
	g_autoptr(GArray) during = g_array_new(FALSE, FALSE, sizeof(guint));
	const struct unusual *u = r->unusual;
	for (size_t i = e->first; i < MIN(e->end, e->first + MAX_BASELINE_SLOTS); i++)
		g_array_append_vals(during, &(guint){u->first + i}, 1);
	for (size_t step = 1; usual->len < MAX_BASELINE_SLOTS && step <= u->n_slots; step++) {
		if (step <= e->first && u->judgements[e->first - step].verdict == VERDICT_USUAL)
			g_array_append_vals(usual, &(guint){u->first + e->first - step}, 1);
		if (e->end + step <= u->n_slots &&
		    u->judgements[e->end + step - 1].verdict == VERDICT_USUAL)
			g_array_append_vals(usual, &(guint){u->first + e->end + step - 1}, 1);
	}
	return service_costs_find_change(
		r->p, f->n_causes ? f->causes[0].function : PROFILE_NONE, usual, during,
		f->n_causes ? f->search.of_growth : e->verdict != VERDICT_LOW);
}

static GString *command_for(const struct report *r, const char *view, const struct episode *e,
			    const char *service)
{
	GString *line =
		command_line_for_service(r->q, r->source, view, r->has_services ? service : NULL);
	command_line_add(line, "--slots", range_of(r, e->first, e->end).text);
	return line;
}

/* Returns a `diff` command for the episode, or NULL if no slot is usual. The baseline is the
 * longest run of usual slots, up to MAX_BASELINE_SLOTS. Among equally long runs, the last one
 * before the episode is preferred. */
static char *diff_command(const struct report *r, const struct episode *e, const char *service)
{
	size_t best_end = 0, best_length = 0, length = 0;
	for (size_t i = 0; i < r->unusual->n_slots; i++) {
		bool is_usual = r->unusual->judgements[i].verdict == VERDICT_USUAL;
		length = is_usual ? MIN(length + 1, MAX_BASELINE_SLOTS) : 0;
		if (length > best_length || (length == best_length && i < e->first)) {
			best_length = length;
			best_end = i + 1;
		}
	}
	if (!best_length)
		return NULL;
	GString *line = command_for(r, "diff", e, service);
	command_line_add(line, "--baseline", range_of(r, best_end - best_length, best_end).text);
	return g_string_free(line, FALSE);
}

/* Returns a `callers` command for the main cause, or NULL unless some function has grown. */
static char *callers_command(const struct report *r, const struct finding *f,
			     const struct episode *e, const char *service)
{
	if (!f->n_causes || !f->search.of_growth)
		return NULL;
	g_autofree char *name =
		function_spelling(r->p, profile_function(r->p, f->causes[0].function));
	GString *line = command_for(r, "callers", e, service);
	command_line_add(line, "--function", name);
	return g_string_free(line, FALSE);
}

static char *list_episodes(const struct report *r, GArray *episodes, const struct episode *skipped)
{
	GString *list = g_string_new(NULL);
	guint n = 0;
	for (guint i = 0; i < episodes->len; i++) {
		const struct episode *e = &g_array_index(episodes, struct episode, i);
		if ((!skipped || e->first != skipped->first) && n++ < MAX_EPISODES_LISTED)
			g_string_append_printf(list, "%s%s", list->len ? ", " : "",
					       range_of(r, e->first, e->end).text);
	}
	if (n > MAX_EPISODES_LISTED)
		g_string_append_printf(list, " and %u more", n - MAX_EPISODES_LISTED);
	return g_string_free(list, FALSE);
}

static void describe_episode(const struct report *r, const struct episode *e)
{
	struct reply *reply = r->q->reply;
	const struct slot_summary *first = &slot_at(r, e->first)->summary;
	struct words slots = wording_slots(first->number, slot_at(r, e->end - 1)->summary.number);
	slots.text[0] = 'S';
	reply_span(reply, STYLE_HEADING, "%s", slots.text);
	reply_span(reply, STYLE_PLAIN, ", at ");
	reply_time_span(reply, STYLE_PLAIN, first->start_wall_ns);
	reply_line(reply, STYLE_PLAIN, ": %s%s of a core, usually %s%s.",
		   e->verdict == VERDICT_MIX    ? "other work, at "
		   : e->verdict == VERDICT_HIGH ? "a rise to "
						: "a fall to ",
		   wording_level(e->level).text, wording_level(r->unusual->usual_level).text,
		   e->verdict == VERDICT_HIGH && !e->has_new_mix ? "; no new mix of functions"
								 : "");
}

static const char *why_low(const struct report *r, const struct episode *e)
{
	if (!slot_at(r, e->first)->summary.wait_period_ns)
		return "It had less work, was blocked, or was kept off the CPU. Recording with "
		       "--wall tells which.";
	return stalls_overlap(r->stalls, r->unusual->first + e->first, r->unusual->first + e->end)
		       ? "That was during a stall."
		       : "No thread stalled, so it had less work.";
}

static void describe_finding(const struct report *r, const struct finding *f)
{
	struct reply *reply = r->q->reply;
	const char *service = service_of(r, f, &f->largest);
	describe_episode(r, &f->largest);
	if (service && r->has_services) {
		reply_span(reply, STYLE_PLAIN, "  Most of all in the service ");
		reply_span(reply, STYLE_HEADING, "%s", service);
		reply_line(reply, STYLE_PLAIN, ":");
	}
	for (unsigned i = 0; i < f->n_causes; i++)
		causes_describe(r->q, &f->search, &f->causes[i]);
	if (!f->n_causes)
		reply_line(reply, STYLE_PLAIN, "  The samples do not show where.");
	if (f->largest.verdict == VERDICT_LOW && !measure_counts(r->p->measure, SAMPLE_WAIT))
		reply_line(reply, STYLE_PLAIN, "  %s", why_low(r, &f->largest));
	if (f->episodes->len > 1) {
		g_autofree char *list = list_episodes(r, f->episodes, &f->largest);
		reply_line(reply, STYLE_PLAIN, "  Likewise in: %s.", list);
	}
	g_autofree char *callers = callers_command(r, f, &f->largest, service);
	g_autofree char *diff = diff_command(r, &f->largest, service);
	if (callers)
		reply_command(reply, callers);
	if (diff)
		reply_command(reply, diff);
}

static void describe_calm(const struct report *r)
{
	const struct unusual *u = r->unusual;
	double low = u->usual_level, high = u->usual_level;
	for (size_t i = 0; i < u->n_slots; i++) {
		if (u->judgements[i].verdict) {
			low = MIN(low, u->judgements[i].level);
			high = MAX(high, u->judgements[i].level);
		}
	}
	reply_line(r->q->reply, STYLE_GREEN, "Nothing %sstands out%s.",
		   r->stalls->len ? "else " : "",
		   r->q->request->range.moment ? " at that time" : "");
	reply_line(r->q->reply, STYLE_PLAIN,
		   "%s is usually %s of a core, and ranges from %s to %s. If the whole range was "
		   "slow, explain a longer one.",
		   measures[r->p->measure].title, wording_level(u->usual_level).text,
		   wording_level(low).text, wording_level(high).text);
	if (!r->p->n_slots_with_waits)
		reply_line(r->q->reply, STYLE_PLAIN,
			   "If it was slow but not busy, record its waits too: profctl enable %s "
			   "--wall",
			   command_line_target(source_target(r->source)));
	if (r->has_services)
		reply_line(
			r->q->reply, STYLE_PLAIN,
			"This is the sum of several services, which can hide a change in a small "
			"one. To judge one alone: profctl explain SERVICE");
}

static void describe_findings(const struct report *r, GArray *findings)
{
	for (guint i = 0; i < findings->len; i++) {
		const struct finding *f = &g_array_index(findings, struct finding, i);
		if (i)
			reply_blank_line(r->q->reply);
		if (i < MAX_FINDINGS_FOR_PEOPLE) {
			describe_finding(r, f);
			continue;
		}
		g_autofree char *list = list_episodes(r, f->episodes, NULL);
		reply_line(r->q->reply, STYLE_PLAIN, "Less unusual, for other reasons: %s.", list);
	}
	if (!findings->len)
		describe_calm(r);
}

static void point_elsewhere(const struct report *r, const struct slot_summary *slot)
{
	reply_span(r->q->reply, STYLE_PLAIN, "The nearest unusual slot is %" PRIu64 ", at ",
		   slot->number);
	reply_time_span(r->q->reply, STYLE_PLAIN, slot->start_wall_ns);
	reply_line(r->q->reply, STYLE_PLAIN, ".");
	g_autoptr(GString) line = command_line_new(r->q, r->source, "explain");
	g_string_append_printf(line, " --at @%.3f",
			       ((double)slot->start_wall_ns + (double)slot->duration_ns / 2) / 1e9);
	reply_command(r->q->reply, line->str);
}

static void add_rows(const struct report *r, const struct finding *f)
{
	static const char *const kinds[] = {
		[VERDICT_HIGH] = "high", [VERDICT_LOW] = "low", [VERDICT_MIX] = "mix"};
	g_autoptr(GString) path = g_string_new(NULL);
	if (f->n_causes)
		cause_path(&f->search, &f->causes[0], true, path);
	const char *function =
		f->n_causes ? profile_function(r->p, f->causes[0].function)->label : NULL;
	for (guint i = 0; i < f->episodes->len; i++) {
		const struct episode *e = &g_array_index(f->episodes, struct episode, i);
		const struct profile_slot *first = slot_at(r, e->first);
		const char *service = service_of(r, f, e);
		g_autofree char *command = diff_command(r, e, service);
		json_t *cells = json_pack(
			"{ss sI sI sI ss sf sf ss* ss* so*}", "host", first->host, "first_slot",
			(json_int_t)first->summary.number, "last_slot",
			(json_int_t)slot_at(r, e->end - 1)->summary.number, "start",
			(json_int_t)first->summary.start_wall_ns, "kind", kinds[e->verdict],
			"core_percent", e->level, "usual_core_percent", r->unusual->usual_level,
			"function", function, "path", function ? path->str : NULL, "command",
			command ? json_text(command) : NULL);
		cells_name_service(cells, source_target(r->source), service);
		reply_row(r->q->reply, STYLE_PLAIN, cells);
	}
}

static void explain_source(const struct query *q, const struct profile *p,
			   const struct wait_paths *waits, size_t first, size_t end)
{
	g_autoptr(GArray) stalls = stalls_find(waits, first, end);
	bool is_text = request_is_text(q->request);
	auto_free(unusual) unusual = unusual_new(
		p, first, end - first, filter_drops_samples(&q->request->filter), q->reply);
	struct report r = {q,       p,      q->sources->pdata[profile_slot(p, first)->source],
			   unusual, stalls, service_costs_has_services(p)};
	if (is_text && q->sources->len > 1) {
		if (first)
			reply_blank_line(q->reply);
		if (q->request->has_lead && p->hosts->len == 1)
			reply_line(q->reply, STYLE_HEADING, "The target %s",
				   source_target(r.source));
		else
			reply_line(q->reply, STYLE_HEADING, "%s, in %s",
				   profile_slot(p, first)->host, source_name(r.source));
	}
	size_t elsewhere = q->request->range.moment
				   ? vicinity_narrow(p, &q->request->range, unusual, stalls)
				   : SIZE_MAX;
	explain_stalls(q, waits, stalls);
	if (unusual->n_active < UNUSUAL_MIN_SLOTS) {
		reply_line(q->reply, STYLE_YELLOW,
			   "With %s nothing is usual yet. Give a range of %d or more, with calm "
			   "ones around the slow ones.",
			   wording_count(unusual->n_active, "active slot").text, UNUSUAL_MIN_SLOTS);
		return;
	}

	g_autoptr(GArray) findings = findings_new(
		p, waits->tree, unusual,
		is_text ? MAX_FINDINGS_FOR_PEOPLE : MAX_FINDINGS_FOR_PROGRAMS, q->reply);
	if (is_text)
		describe_findings(&r, findings);
	if (is_text && elsewhere != SIZE_MAX && !findings->len && !stalls->len)
		point_elsewhere(&r, &profile_slot(p, elsewhere)->summary);
	for (guint i = 0; i < findings->len && !is_text; i++)
		add_rows(&r, &g_array_index(findings, struct finding, i));
}

/* Reports the stalls of a target whose CPU time another one covers, and returns their number. */
static int explain_waiting(const struct query *q, struct source *source)
{
	struct request request = *q->request;
	request.range = q->subject->waiting_range;
	request.range.is_derived = true;
	request.overlap = NULL;
	request.has_lead = false;
	g_autoptr(GPtrArray) sources = g_ptr_array_new();
	g_ptr_array_add(sources, source);
	auto_free(profile) p = NULL;
	int r = load_profile(sources, &request, LOAD_HITS, q->reply, &p);
	if (r < 0)
		return r;

	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, HEAVIEST_FIRST);
	auto_free(wait_paths) waits = wait_paths_new(p, tree);
	g_autoptr(GArray) stalls = stalls_find(waits, 0, p->slots->len);
	if (request.range.moment) {
		auto_free(unusual) unusual = unusual_new(p, 0, p->slots->len, false, q->reply);
		vicinity_narrow(p, &request.range, unusual, stalls);
	}
	if (stalls->len && request_is_text(&request))
		reply_line(q->reply, STYLE_HEADING, "The waits of the target %s", p->recorded_by);
	explain_stalls(&(struct query){&request, sources, q->reply}, waits, stalls);
	return (int)stalls->len;
}

int view_explain(const struct query *q, const struct profile *p)
{
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, HEAVIEST_FIRST);
	auto_free(wait_paths) waits = wait_paths_new(p, tree);
	if (!request_is_text(q->request))
		reply_table(q->reply, columns, G_N_ELEMENTS(columns));
	bool has_stalled = false;
	for (guint i = 0; i < q->subject->waiting->len; i++) {
		int r = explain_waiting(q, q->subject->waiting->pdata[i]);
		if (r < 0)
			return r;
		has_stalled |= r > 0;
	}
	if (has_stalled && request_is_text(q->request) && q->sources->len == 1)
		reply_line(q->reply, STYLE_HEADING, "The CPU time of the target %s",
			   p->recorded_by);
	for (size_t first = 0, end = 1; end <= p->slots->len; end++) {
		if (end < p->slots->len &&
		    profile_slot(p, end)->source == profile_slot(p, first)->source)
			continue;
		explain_source(q, p, waits, first, end);
		first = end;
	}
	return 0;
}

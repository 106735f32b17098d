#include "query/report/summary.h"

#include <inttypes.h>
#include <math.h>

#include "query/load/pruner.h"
#include "query/reply/wording.h"
#include "query/report/debug_package.h"

#define MAX_OBJECTS_LISTED 5
#define MIN_NO_LINES_PERCENT 5
/* The sampled time and the kernel's count of CPU time are reported as disagreeing only if the gap
 * between them exceeds all three of these limits. */
#define MAX_GAP_SHARE 0.15
#define MAX_GAP_SIGMAS 5
#define MAX_GAP_NS 0.25e9

static const char *const loss_reasons[N_LOSSES] = {
	[LOSS_RING_FULL] = "profd could not keep up; lower the frequency",
	[LOSS_MEMORY] = "a slot outgrew its memory; raise memory_limit",
	[LOSS_WRITE_FAILED] = "slots could not be written; see profd's log",
};

static const char *const cut_reasons[N_STACK_ENDS] = {
	[STACK_CUT_DEPTH] = "deeper than the unwinder goes",
	[STACK_CUT_NO_RULE] = "a frame that neither unwind rules nor its instructions explain",
	[STACK_CUT_UNREADABLE] = "the process's memory could not be read",
	[STACK_CUT_UNMAPPED] = "an address in no known code",
	[STACK_CUT_NO_TABLE] = "a file was gone, damaged, read too late, or over memory_limit",
	[STACK_CUT_FP] = "code without frame pointers; use --unwind auto",
	[STACK_CUT_MEMORY] = "a slot outgrew its memory; raise memory_limit",
};

void summary_heading(const struct profile *p, struct reply *reply)
{
	g_autofree char *range = profile_range_text(p);
	reply_span(reply, STYLE_HEADING, "%s, %s", p->target, range);
	if (p->hosts->len == 1)
		reply_line(reply, STYLE_PLAIN, " on %s", (const char *)p->hosts->pdata[0]);
	else
		reply_line(reply, STYLE_PLAIN, " on %u hosts", p->hosts->len);

	if (p->service && p->slots_of && p->slots_of != p->recorded_by)
		reply_line(reply, STYLE_PLAIN, "From the targets %s, with each sample counted once",
			   p->recorded_by);
	reply_time_span(reply, STYLE_PLAIN, p->start_wall_ns);
	reply_span(reply, STYLE_PLAIN, " to ");
	reply_time_span(reply, STYLE_PLAIN, p->end_wall_ns);
	reply_line(reply, STYLE_PLAIN, ", %s active",
		   wording_duration((double)p->sum.active_ns).text);
	reply_line(reply, STYLE_PLAIN, "%s at %.0f Hz, %" PRIu64 " lost%s; %s %s of CPU time",
		   wording_count(p->sum.n_samples, "sample").text, 1e9 / (double)p->period_ns,
		   slot_summary_lost(&p->sum),
		   p->picks_services && slot_summary_lost(&p->sum) ? " in all services" : "",
		   p->has_estimates ? "that is about" : "the kernel counted",
		   wording_duration((double)p->sum.cpu_ns).text);
	if (p->n_slots_with_waits)
		reply_line(reply, STYLE_PLAIN, "Threads were runnable for %s and blocked for %s%s",
			   wording_duration((double)p->sum.runnable_ns).text,
			   wording_duration((double)p->sum.blocked_ns).text,
			   !measure_counts(p->measure, SAMPLE_WAIT)
				   ? "; see `waits`, or --measure wall"
				   : "");
}

static const char *loss_reason(const struct profile *p, int kind)
{
	if (kind == LOSS_RING_FULL && p->n_slots_with_waits)
		return "profd could not keep up, or the kernel skipped its hook; "
		       "if they are many, lower the frequency";
	return loss_reasons[kind];
}

static void report_losses(const struct profile *p, struct reply *reply)
{
	const struct slot_summary *sum = &p->sum;
	uint64_t n_due = sum->n_samples + slot_summary_lost(sum);
	for (int i = 0; i < N_LOSSES; i++)
		if (sum->n_lost[i] && p->picks_services)
			reply_line(reply, STYLE_YELLOW, "Lost %s of unknown services: %s.",
				   wording_count(sum->n_lost[i], "sample").text, loss_reason(p, i));
		else if (sum->n_lost[i])
			reply_line(reply, STYLE_YELLOW, "Lost %s (%s): %s.",
				   wording_count(sum->n_lost[i], "sample").text,
				   wording_share(sum->n_lost[i], n_due).text, loss_reason(p, i));
	if (sum->n_lost_other)
		reply_line(reply, STYLE_YELLOW, "Lost %s for reasons that a newer profd can tell.",
			   wording_count(sum->n_lost_other, "sample").text);
	if (sum->n_side_band_lost)
		reply_line(reply, STYLE_YELLOW,
			   "Lost %s of mappings and processes: some names may be missing. A larger "
			   "memory_limit leaves more room for them.",
			   wording_count(sum->n_side_band_lost, "record").text);
	if (sum->n_tables_evicted)
		reply_line(reply, STYLE_PLAIN, "Evicted %s to stay within memory_limit.",
			   wording_count(sum->n_tables_evicted, "unwind table").text);
	if (sum->n_filtered)
		reply_line(reply, STYLE_PLAIN, "Left out %s of threads that are not recorded%s.",
			   wording_count(sum->n_filtered, "sample").text,
			   p->picks_services ? ", in all services" : "");
}

/* Warns if the samples do not add up to the CPU time that the kernel counted. That count is the
 * only check on the samples that does not depend on the sampling timer. */
static void report_disagreement(const struct profile *p, struct reply *reply)
{
	/* It is not known which service the missing samples were of. */
	if (p->picks_services && (p->sum.n_filtered || slot_summary_lost(&p->sum)))
		return;
	double sampled_ns = 0, variance = 0, counted_ns = (double)p->sum.cpu_ns;
	for (guint i = 0; i < p->slots->len; i++) {
		const struct slot_summary *s = &profile_slot(p, i)->summary;
		double weight_ns = (double)s->period_ns * (double)slot_summary_weight(s);
		double ns =
			(double)(s->n_samples + s->n_filtered + slot_summary_lost(s)) * weight_ns;
		sampled_ns += ns;
		variance += MAX(ns, (double)s->cpu_ns * (double)slot_summary_weight(s)) * weight_ns;
	}
	double gap_ns = fabs(sampled_ns - counted_ns);
	if (gap_ns <= MAX_GAP_SHARE * counted_ns || gap_ns <= MAX_GAP_SIGMAS * sqrt(variance) ||
	    gap_ns <= MAX_GAP_NS)
		return;
	reply_line(reply, STYLE_YELLOW,
		   "The range's samples stand for %s of CPU time, but the kernel counted %s: %s.",
		   wording_duration(sampled_ns).text, wording_duration(counted_ns).text,
		   sampled_ns > counted_ns
			   ? "it may leave out interrupts, and time that a hypervisor took"
			   : "a timer cannot sample a context switch, or while interrupts are off");
}

/* The number of samples that have a given fault in one object. All builds with the same path are
 * added up. */
struct culprit {
	const struct object *object;
	uint64_t n_samples;
};

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;
	return (a->n_samples < b->n_samples) - (a->n_samples > b->n_samples);
}

enum fault {
	FAULT_CUT,
	FAULT_UNNAMED,
	FAULT_NO_LINES,
};

static uint64_t count_fault(const struct object *o, enum fault fault)
{
	if (fault == FAULT_NO_LINES)
		return o->has_lines || *o->path == '[' ? 0 : o->n_self;
	return fault == FAULT_CUT ? o->n_cut : o->n_unnamed;
}

static GArray *find_culprits(const struct profile *p, enum fault fault)
{
	GArray *culprits = g_array_new(FALSE, FALSE, sizeof(struct culprit));
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < p->objects->len; i++) {
		const struct object *o = profile_object(p, i);
		struct culprit c = {o, count_fault(o, fault)};
		guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, o->path));
		if (place) {
			g_array_index(culprits, struct culprit, place - 1).n_samples += c.n_samples;
		} else if (c.n_samples) {
			g_array_append_val(culprits, c);
			g_hash_table_insert(places, (char *)o->path,
					    GUINT_TO_POINTER(culprits->len));
		}
	}
	g_array_sort(culprits, compare_culprits);
	return culprits;
}

static char *remedy_for(const struct object *o, enum fault fault)
{
	if (fault == FAULT_CUT)
		return NULL;
	if (o->symbols_error == -ENOENT)
		return g_strdup("its symbol file is missing");
	if (o->symbols_error)
		return g_strdup("its symbol file cannot be read");
	if (fault == FAULT_UNNAMED && (o->has_symtab || *o->path == '['))
		return g_strdup("no symbol covers that code");
	if (!*o->package && o->has_symtab)
		return g_strdup("build it with -g, or install its debug file");
	if (!*o->package)
		return g_strdup("it is stripped; install its debug file or set debuginfod_urls");
	return debug_package_advice(o->package);
}

static void list_culprits(const struct profile *p, enum fault fault, struct reply *reply)
{
	g_autoptr(GArray) culprits = find_culprits(p, fault);
	for (guint i = 0; i < MIN(culprits->len, MAX_OBJECTS_LISTED); i++) {
		const struct culprit *c = &g_array_index(culprits, struct culprit, i);
		struct words share = wording_share(MIN(c->n_samples, p->n_samples), p->n_samples);
		g_autofree char *remedy = remedy_for(c->object, fault);
		reply_line(reply, STYLE_PLAIN, "  %6s in %s%s%s", share.text, c->object->name,
			   remedy ? ": " : "", remedy ?: "");
	}
	if (culprits->len > MAX_OBJECTS_LISTED)
		reply_line(reply, STYLE_PLAIN, "         and in %s",
			   wording_count(culprits->len - MAX_OBJECTS_LISTED, "more file").text);
}

static void report_cut(const struct profile *p, struct reply *reply)
{
	reply_line(reply, STYLE_YELLOW, "%s of stacks were cut short, and begin with [truncated]:",
		   wording_share(profile_n_cut(p), p->n_samples).text);
	for (int end = STACK_CUT_DEPTH; end < N_STACK_ENDS; end++)
		if (p->n_ends[end])
			reply_line(reply, STYLE_PLAIN, "  %6s %s",
				   wording_share(p->n_ends[end], p->n_samples).text,
				   cut_reasons[end]);
	list_culprits(p, FAULT_CUT, reply);
}

static void report_unnamed(const struct profile *p, struct reply *reply)
{
	reply_line(reply, STYLE_YELLOW, "%s of stacks have unnamed frames, and %s end in one:",
		   wording_share(p->n_unnamed, p->n_samples).text,
		   wording_share(p->n_unnamed_leaf, p->n_samples).text);
	list_culprits(p, FAULT_UNNAMED, reply);
	unsigned n_listed = 0;
	for (guint i = 0; i < p->functions->len && n_listed < MAX_OBJECTS_LISTED; i++) {
		const struct function *f = profile_function(p, i);
		if (!f->unnamed || f->object != PROFILE_NONE || !f->cost.n_total)
			continue;
		reply_line(reply, STYLE_PLAIN, "  %6s in %s: %s",
			   wording_share(f->cost.n_total, p->n_samples).text, f->label,
			   f->language
				   ? "taken before profd knew the process, or while a frame changed"
				   : "code that no file describes");
		n_listed++;
	}
}

static void report_pruned(const struct profile *p, struct reply *reply)
{
	uint64_t n_pruned = p->n_pruned + (p->baseline ? p->baseline->n_pruned : 0);
	uint64_t n_samples = p->n_samples + (p->baseline ? p->baseline->n_samples : 0);
	if (n_pruned)
		reply_line(reply, STYLE_YELLOW,
			   "The stacks are too varied to keep whole: in %s of them, " PRUNED_LABEL
			   " stands for rare calls. That shortens call paths; the times of "
			   "functions and lines are exact. A shorter range or --focus keeps more.",
			   wording_share(n_pruned, n_samples).text);
	else if (p->lacks_call_lines)
		reply_line(reply, STYLE_YELLOW,
			   "The stacks are too varied to keep whole, so call paths lack the lines "
			   "of their outer calls.");
}

void summary_approximate_lines(const struct profile *p, bool are_marked, struct reply *reply)
{
	if (!p->n_approximate)
		return;
	reply_blank_line(reply);
	reply_line(reply, STYLE_YELLOW,
		   "%s of stacks end in an approximate line%s: the time may belong to a line "
		   "nearby, or to a function inlined there.",
		   wording_share(p->n_approximate, p->n_samples).text, are_marked ? " (~)" : "");
}

void summary_missing_lines(const struct profile *p, struct reply *reply)
{
	uint64_t n_samples = 0;
	for (guint i = 0; i < p->objects->len; i++)
		n_samples += count_fault(profile_object(p, i), FAULT_NO_LINES);
	if (!n_samples || 100 * n_samples < MIN_NO_LINES_PERCENT * p->n_samples)
		return;
	reply_blank_line(reply);
	reply_line(reply, STYLE_YELLOW, "%s of stacks end in code without source lines:",
		   wording_share(n_samples, p->n_samples).text);
	list_culprits(p, FAULT_NO_LINES, reply);
}

static void report_idleness(const struct profile *p, struct reply *reply)
{
	if (p->sum.cpu_ns)
		reply_line(reply, STYLE_PLAIN,
			   "No samples: %s used only %s of CPU time in that range.",
			   p->service ?: "what --service matches",
			   wording_duration((double)p->sum.cpu_ns).text);
	else if (p->service)
		reply_line(reply, STYLE_PLAIN,
			   "No samples: %s was idle in that range, or not running.", p->service);
	else
		reply_line(reply, STYLE_PLAIN,
			   "No samples: no service that matches ran in that range. `services` "
			   "lists those that did.");
}

static void report_totals(const struct profile *p, const char *flaws, struct reply *reply)
{
	if (!p->n_samples) {
		if (p->sum.n_samples && measure_counts(p->measure, SAMPLE_CPU))
			reply_line(reply, STYLE_PLAIN, "The filters leave none of the range's %s.",
				   wording_count(p->sum.n_samples, "sample").text);
		else if (p->picks_services && p->sum.active_ns && !p->n_unlabelled &&
			 measure_counts(p->measure, SAMPLE_CPU))
			report_idleness(p, reply);
		else
			reply_line(reply, STYLE_PLAIN, "No samples recorded.");
		return;
	}
	bool is_flawless = !profile_n_cut(p) && !p->n_unnamed && !slot_summary_lost(&p->sum);
	reply_line(reply, STYLE_PLAIN, "%s, %.2f s of %s time%s.",
		   wording_count(p->n_samples, "sample").text, (double)p->time_ns / 1e9,
		   measures[p->measure].adjective,
		   is_flawless ? "; none lost, cut or unnamed" : flaws);
}

void summary_short_footer(const struct profile *p, struct reply *reply)
{
	g_autofree char *flaws = g_strdup_printf("; %s cut, %s with unnamed frames",
						 wording_share(profile_n_cut(p), p->n_samples).text,
						 wording_share(p->n_unnamed, p->n_samples).text);
	report_totals(p, flaws, reply);
}

void summary_footer(const struct profile *p, struct reply *reply)
{
	report_losses(p, reply);
	report_disagreement(p, reply);
	if (profile_n_cut(p))
		report_cut(p, reply);
	if (p->n_unnamed)
		report_unnamed(p, reply);
	report_pruned(p, reply);
	for (guint i = 0; i < p->notes->len; i++)
		reply_line(reply, STYLE_YELLOW, "Note%s: %s",
			   p->picks_services ? ", perhaps on another service" : "",
			   (const char *)p->notes->pdata[i]);
	report_totals(p, "", reply);
}

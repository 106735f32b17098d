/* Exports speedscope's own format. The file has one sampled profile for each service or container,
 * or with --by one for each of what that names. Samples are written thread by thread in order of
 * time, so that speedscope's "Time Order" view is meaningful. */
#include "query/costs/call_tree.h"
#include "query/costs/service_costs.h"
#include "query/export/common.h"
#include "query/export/json_stream.h"
#include "query/report/view.h"

#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

/* Each sample lists its whole stack, and the browser holds them all in memory. Beyond this many
 * frames, about 40 MB, equal stacks are added up and the order of time is lost. */
#define MAX_ORDERED_FRAMES 10000000

/* Consecutive samples that have the same stack. */
struct run {
	uint32_t part; /* The node of its thread, process or host; the root without --by. */
	/* Without --by, a thread of its service or container if there are several, or NULL. */
	const struct thread *thread;
	uint32_t node;
	uint64_t time_ns;
};

static struct run *run_at(GArray *runs, guint index)
{
	return &g_array_index(runs, struct run, index);
}

static int compare_services(const void *left, const void *right)
{
	const struct thread *a = ((const struct run *)left)->thread,
			    *b = ((const struct run *)right)->thread;
	return !a || !b ? 0 : strcmp(a->service, b->service) ?: strcmp(a->container, b->container);
}

/* Appends the runs of each thread in order of time. Returns false if they exceed
 * MAX_ORDERED_FRAMES. */
static bool add_in_order(GArray *runs, const struct profile *p, const struct call_tree *tree,
			 bool by_service)
{
	g_autofree uint32_t *order = export_order_samples(p, THREAD_BY_THREAD);
	uint64_t n_frames = 0;
	for (guint i = 0; i < p->samples->len && n_frames <= MAX_ORDERED_FRAMES; i++) {
		const struct sample *sample = profile_sample(p, order[i]);
		struct run run = {.node = tree->node_of_stack[sample->stack]};
		run.thread = by_service ? profile_thread(p, sample->thread) : NULL;
		if (!runs->len || run_at(runs, runs->len - 1)->node != run.node ||
		    compare_services(run_at(runs, runs->len - 1), &run) != 0) {
			g_array_append_val(runs, run);
			n_frames += tree->nodes[run.node].depth;
		}
		run_at(runs, runs->len - 1)->time_ns += sample->weight_ns;
	}
	return n_frames <= MAX_ORDERED_FRAMES;
}

static void add_merged(GArray *runs, const struct call_tree *tree)
{
	for (uint32_t i = 1; i < tree->n_nodes; i++) {
		struct run run = {.node = i, .time_ns = tree->nodes[i].cost.self_ns};
		if (tree->nodes[i].cost.n_self)
			g_array_append_val(runs, run);
	}
}

static int compare_parts(const void *left, const void *right)
{
	const struct run *a = left, *b = right;
	return (a->part > b->part) - (a->part < b->part);
}

/* Groups the runs by the outermost frame, which --by adds. The tree's order puts the heaviest part
 * first, and GLib's stable sort keeps the order of runs within a part. */
static void split_into_parts(GArray *runs, const struct call_tree *tree)
{
	for (guint i = 0; i < runs->len; i++) {
		struct run *run = run_at(runs, i);
		for (run->part = run->node; tree->nodes[run->part].parent;)
			run->part = tree->nodes[run->part].parent;
	}
	g_array_sort(runs, compare_parts);
}

struct writer {
	struct json_stream stream;
	const struct profile *profile;
	const struct call_tree *tree;
	struct numbering *functions;
	GArray *runs;
	GArray *stack; /* uint32_t: the numbers of one run's functions. */
};

static void put_stack(struct writer *w, const struct run *run)
{
	g_array_set_size(w->stack, 0);
	for (uint32_t n = run->node; n != run->part; n = w->tree->nodes[n].parent) {
		uint32_t function = profile_frame(w->profile, w->tree->nodes[n].frame)->function;
		uint32_t number = numbering_of(w->functions, function);
		g_array_append_val(w->stack, number);
	}
	JSON_STREAM_ARRAY(&w->stream, NULL, w->stack->len, i,
			  json_integer(g_array_index(w->stack, uint32_t, w->stack->len - 1 - i)));
}

/* Writes the part whose runs begin at `first`, and returns where they end. */
static guint put_profile(struct writer *w, guint first, const char *title)
{
	struct json_stream *s = &w->stream;
	uint32_t part = first < w->runs->len ? run_at(w->runs, first)->part : 0;
	const struct call_node *top = &w->tree->nodes[part];
	const struct thread *thread = first < w->runs->len ? run_at(w->runs, first)->thread : NULL;
	g_autofree char *service = thread ? service_costs_describe(thread) : NULL;
	const char *name = part       ? profile_frame_function(w->profile, top->frame)->label
			   : !service ? title
			   : *service ? service
				      : PROFILE_NO_SERVICE;
	guint end = first;
	uint64_t total_ns = 0;
	for (; end < w->runs->len && run_at(w->runs, end)->part == part &&
	       compare_services(run_at(w->runs, first), run_at(w->runs, end)) == 0;
	     end++)
		total_ns += run_at(w->runs, end)->time_ns;

	json_stream_open(s, NULL, '{');
	json_stream_members(s, json_pack("{ss ss ss si sI}", "type", "sampled", "name", name,
					 "unit", "nanoseconds", "startValue", 0, "endValue",
					 (json_int_t)total_ns));
	json_stream_open(s, "samples", '[');
	for (guint i = first; i < end; i++) {
		reply_progress(s->reply, "Writing samples", i, w->runs->len);
		put_stack(w, run_at(w->runs, i));
	}
	json_stream_close(s, ']');
	JSON_STREAM_ARRAY(s, "weights", end - first, i,
			  json_integer((json_int_t)run_at(w->runs, first + i)->time_ns));
	json_stream_close(s, '}');
	return end;
}

static json_t *describe_function(const struct function *f)
{
	return json_pack("{ss ss* so*}", "name", f->label, "file", *f->file ? f->file : NULL,
			 "line", f->first_line ? json_integer(f->first_line) : NULL);
}

int export_speedscope(const struct query *q, const struct profile *p)
{
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, HEAVIEST_FIRST);
	g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct run));
	bool by_service = q->request->filter.by == SPLIT_NONE && service_costs_has_containers(p);
	if (q->merged) {
		add_merged(runs, tree);
	} else if (!add_in_order(runs, p, tree, by_service)) {
		reply_warning(q->reply,
			      "The range has too many samples for speedscope to keep them "
			      "in order of time, so equal stacks are added up.");
		add_merged(g_array_set_size(runs, 0), tree);
	}
	if (q->request->filter.by != SPLIT_NONE)
		split_into_parts(runs, tree);
	else if (by_service)
		g_array_sort(runs, compare_services);

	auto_free(numbering) functions = numbering_new(p->functions->len);
	g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autofree char *title = export_title(p);
	struct writer w = {{.reply = q->reply}, p, tree, functions, runs, stack};
	struct json_stream *s = &w.stream;

	json_stream_open(s, NULL, '{');
	json_stream_members(s, json_pack("{ss ss ss}", "$schema", SCHEMA, "name", title, "exporter",
					 "profd@" PROFD_VERSION));
	json_stream_open(s, "profiles", '[');
	/* speedscope refuses a file without a profile, so one is written even with no samples. */
	for (guint next = put_profile(&w, 0, title); next < runs->len;)
		next = put_profile(&w, next, title);
	json_stream_close(s, ']');
	json_stream_open(s, "shared", '{');
	JSON_STREAM_ARRAY(s, "frames", functions->n_used, i,
			  describe_function(profile_function(p, functions->entries[i])));
	json_stream_close(s, '}');
	json_stream_close(s, '}');
	reply_bytes(q->reply, "\n", 1);
	return 0;
}

/* Exports everything that is known about a range as JSON, for scripts. docs/exports.md describes
 * the keys.
 *
 * The call tree is a flat list whose nodes name their parents. If it were nested, a stack of 128
 * frames would be too deep for jq, and one of 500 frames too deep for other parsers. */
#include "base/clock.h"
#include "query/costs/call_tree.h"
#include "query/export/common.h"
#include "query/export/json_stream.h"
#include "query/model/code_class.h"
#include "query/report/view.h"
#include "store/slot/labels.h"

#define FORMAT_VERSION 1

static json_t *seconds(uint64_t ns)
{
	return json_real((double)ns / 1e9);
}

static json_t *count(uint64_t n)
{
	return json_integer((json_int_t)n);
}

static json_t *ratio(double part, double whole)
{
	return whole > 0 ? json_real(part / whole) : json_null();
}

static json_t *moment(int64_t wall_ns)
{
	g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
	g_autoptr(GDateTime) time = g_date_time_add(epoch, wall_ns / (int64_t)NSEC_PER_USEC);
	g_autofree char *text = g_date_time_format(time, "%Y-%m-%dT%H:%M:%S.%fZ");
	return json_string(text);
}

static json_t *describe_hosts(const struct profile *p)
{
	/* If a host's weight changed during the range, its last slot gives the weight. */
	g_autoptr(GHashTable) newest = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < p->slots->len; i++)
		g_hash_table_insert(newest, (char *)profile_slot(p, i)->host, profile_slot(p, i));
	json_t *hosts = json_array();
	for (guint i = 0; i < p->hosts->len; i++) {
		const struct profile_slot *slot = g_hash_table_lookup(newest, p->hosts->pdata[i]);
		json_array_append_new(hosts, json_pack("{ss so}", "name", slot->host, "weight",
						       count(slot_summary_weight(&slot->summary))));
	}
	return hosts;
}

static void put_range(struct json_stream *s, const struct profile *p)
{
	json_stream_put(s, "format_version", count(FORMAT_VERSION));
	json_stream_put(s, "target", json_string(p->recorded_by));
	json_stream_put(s, "service", json_string_or_null(p->service ?: ""));
	json_stream_put(s, "host",
			json_string_or_null(p->hosts->len == 1 ? p->hosts->pdata[0] : ""));
	json_stream_put(s, "hosts", describe_hosts(p));
	json_stream_put(s, "first_slot", p->fleet_scope ? json_null() : count(p->first_slot));
	json_stream_put(s, "last_slot", p->fleet_scope ? json_null() : count(p->last_slot));
	if (p->fleet_scope)
		json_stream_put(s, "partial", json_boolean(p->is_partial));
	json_stream_put(s, "start", moment(p->start_wall_ns));
	json_stream_put(s, "end", moment(p->end_wall_ns));
	json_stream_put(s, "duration_s", seconds(p->sum.duration_ns));
	json_stream_put(s, "active_s", seconds(p->sum.active_ns));
	json_stream_put(s, "cpu_s", seconds(p->sum.cpu_ns));
	json_stream_put(s, "interval_s", seconds(p->period_ns));
	json_stream_put(s, "measure", json_string(measure_names[p->measure]));
	json_stream_put(s, "total_samples", count(p->n_samples));
	json_stream_put(s, "total_s", seconds(p->time_ns));
}

/* A thread that had several names counts once. */
static uint32_t count_threads(const struct profile *p, bool only_recorded)
{
	struct identity {
		const char *host;
		uint32_t pid, tid;
	};
	struct intern distinct = INTERN_INIT(struct identity);
	for (guint i = 0; i < p->threads->len; i++) {
		const struct thread *t = profile_thread(p, i);
		if (t->recorded || !only_recorded)
			intern_add(&distinct, &(struct identity){t->host, t->pid, t->tid});
	}
	uint32_t n = distinct.n_items;
	intern_clear(&distinct);
	return n;
}

static void put_coverage(struct json_stream *s, const struct profile *p)
{
	static const char *const loss_keys[N_LOSSES] = {
		[LOSS_RING_FULL] = "ring_full",
		[LOSS_MEMORY] = "memory",
		[LOSS_WRITE_FAILED] = "write_failed",
	};
	uint32_t n_seen = count_threads(p, false), n_recorded = count_threads(p, true);
	json_stream_put(s, "threads_seen", count(n_seen));
	json_stream_put(s, "threads_recorded", count(n_recorded));
	json_stream_put(s, "threads_ratio", ratio(n_recorded, n_seen));

	json_stream_open(s, "losses", '{');
	json_stream_put(s, "lost", count(slot_summary_lost(&p->sum)));
	for (int i = 0; i < N_LOSSES; i++)
		json_stream_put(s, loss_keys[i], count(p->sum.n_lost[i]));
	json_stream_put(s, "truncated", count(profile_n_cut(p)));
	json_stream_put(s, "unnamed", count(p->n_unnamed));
	json_stream_put(s, "pruned", count(p->n_pruned));
	json_stream_put(s, "not_recorded", count(p->sum.n_filtered));
	json_stream_put(s, "side_band_lost", count(p->sum.n_side_band_lost));
	json_stream_put(s, "tables_evicted", count(p->sum.n_tables_evicted));
	json_stream_close(s, '}');

	json_stream_open(s, "overhead", '{');
	json_stream_put(s, "cpu_s", seconds(p->sum.self_cpu_ns));
	json_stream_put(s, "cpu_percent",
			ratio(100 * (double)p->sum.self_cpu_ns, (double)p->sum.duration_ns));
	json_stream_put(s, "rss_bytes", count(p->sum.self_rss_bytes));
	json_stream_close(s, '}');
	JSON_STREAM_ARRAY(s, "notes", p->notes->len, i, json_string(p->notes->pdata[i]));
}

static json_t *describe_thread(const struct thread *t)
{
	json_t *thread = json_pack("{ss so so ss ss sb so so}", "host", t->host, "pid",
				   count(t->pid), "tid", count(t->tid), "name", t->name, "process",
				   t->process_name, "recorded", t->recorded, "total_samples",
				   count(t->n_samples), "total_s", seconds(t->time_ns));
	json_object_set_new(thread, "target", json_string(t->target));
	json_object_set_new(thread, LABEL_SERVICE, json_string_or_null(t->service));
	json_object_set_new(thread, LABEL_CONTAINER, json_string_or_null(t->container));
	static const char *const keys[] = {LABEL_IMAGE, LABEL_POD, LABEL_NAMESPACE};
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		g_autofree char *value = labels_get(t->labels, keys[i]);
		json_object_set_new(thread, keys[i], json_string_or_null(value ?: ""));
	}
	return thread;
}

static json_t *with_cost(json_t *object, const struct cost *c)
{
	json_object_set_new(object, "self_samples", count(c->n_self));
	json_object_set_new(object, "total_samples", count(c->n_total));
	json_object_set_new(object, "self_s", seconds(c->self_ns));
	json_object_set_new(object, "total_s", seconds(c->total_ns));
	return object;
}

static json_t *describe_function(const struct profile *p, const struct function *f)
{
	const char *object = f->object == PROFILE_NONE ? "" : profile_object(p, f->object)->path;
	return with_cost(json_pack("{ss ss so so so ss*}", "name", f->name, "kind",
				   code_class_name(f), "file", json_string_or_null(f->file), "line",
				   json_line_or_null(f->first_line), "object",
				   json_string_or_null(object), "detail",
				   *f->detail ? f->detail : NULL),
			 &f->cost);
}

/* The tree's root is not a function and is not exported, so node numbers are shifted down by
 * one. */
static json_t *node_index(uint32_t node)
{
	return node ? count(node - 1) : json_null();
}

static json_t *describe_node(const struct profile *p, const struct call_node *node,
			     struct numbering *functions)
{
	uint32_t function = numbering_of(functions, profile_frame(p, node->frame)->function);
	return with_cost(json_pack("{so so}", "parent", node_index(node->parent), "function",
				   count(function)),
			 &node->cost);
}

static void put_wait(struct json_stream *s, const struct wait *w)
{
	json_stream_put(s, "reason", json_string(w->reason));
	json_stream_put(s, "waker", w->waker_tid ? json_string(w->waker_name) : json_null());
	json_stream_put(s, "waker_tid", w->waker_tid ? count(w->waker_tid) : json_null());
	json_stream_put(s, "waker_unknown", json_boolean(w->is_waker_unknown));
}

static void put_samples(struct json_stream *s, const struct profile *p,
			const struct call_tree *tree)
{
	g_autofree uint32_t *order = export_order_samples(p, IN_ORDER_OF_TIME);
	json_stream_open(s, "samples", '[');
	for (guint i = 0; i < p->samples->len; i++) {
		const struct sample *sample = profile_sample(p, order[i]);
		reply_progress(s->reply, "Writing samples", i, p->samples->len);
		json_stream_open(s, NULL, '{');
		json_stream_put(s, "time_s", seconds(export_sample_time_ns(p, sample)));
		json_stream_put(s, "thread", count(sample->thread));
		json_stream_put(s, "stack", node_index(tree->node_of_stack[sample->stack]));
		json_stream_put(s, "kind",
				json_string(sample->wait == PROFILE_NONE ? "cpu" : "wait"));
		json_stream_put(s, "weight_s", seconds(sample->weight_ns));
		if (sample->wait != PROFILE_NONE)
			put_wait(s, profile_wait(p, sample->wait));
		json_stream_close(s, '}');
	}
	json_stream_close(s, ']');
}

int export_json(const struct query *q, const struct profile *p)
{
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, HEAVIEST_FIRST);
	auto_free(numbering) functions = numbering_new(p->functions->len);
	struct json_stream *s = &(struct json_stream){.reply = q->reply};

	json_stream_open(s, NULL, '{');
	put_range(s, p);
	put_coverage(s, p);
	JSON_STREAM_ARRAY(s, "threads", p->threads->len, i, describe_thread(profile_thread(p, i)));
	JSON_STREAM_ARRAY(s, "call_tree", tree->n_nodes - 1, i,
			  describe_node(p, &tree->nodes[i + 1], functions));
	JSON_STREAM_ARRAY(s, "functions", functions->n_used, i,
			  describe_function(p, profile_function(p, functions->entries[i])));
	if (request_option(q->request, "samples"))
		put_samples(s, p, tree);
	json_stream_close(s, '}');
	reply_bytes(q->reply, "\n", 1);
	return 0;
}

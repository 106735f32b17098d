/* A merge takes several statements. First ClickHouse adds up each part's samples by stack id. Then
 * the rows of those stacks are fetched, and then the rows of their frames.
 *
 * Sums are always read with FINAL, because a slot that was sent twice would otherwise count twice.
 * FINAL works only within a shard, though, and after a change of shards a slot may be on two. In
 * that case whole rows are sent to the node that was asked, which keeps one of each. That is
 * slower, so it is done only for a range in which find_copies() finds such a slot.
 *
 * No column of a SELECT is a constant, because ClickHouse 18.16 cannot group those across
 * shards. */
#include "fleet/read/merge.h"

#include <inttypes.h>

#include "base/failure.h"
#include "base/os/file.h"
#include "fleet/database/replicas.h"
#include "fleet/read/namesake_stacks.h"
#include "proto/varlink.h"
#include "store/fleet/fleet_rows.h"

/* The limit on rows of sightings. If there are more, only some hosts provide the evidence for which
 * functions are versions of each other. */
#define MAX_SIGHTINGS 2000000

struct merge {
	struct clickhouse *clickhouse;
	bool is_partial;
	GByteArray *parts;
	struct intern stacks; /* uint64_t */
	int64_t since_ns, until_ns;
	GString *any_part; /* The parts' conditions, joined by OR. */
};

struct merge *merge_new(struct clickhouse *c)
{
	struct merge *m = g_new(struct merge, 1);
	*m = (struct merge){
		c,         .parts = g_byte_array_new(), .stacks = INTERN_INIT(uint64_t), INT64_MAX,
		INT64_MIN, g_string_new(NULL)};
	return m;
}

void merge_free(struct merge *m)
{
	if (!m)
		return;
	g_byte_array_unref(m->parts);
	intern_clear(&m->stacks);
	g_string_free(m->any_part, TRUE);
	g_free(m);
}

static int run(struct merge *m, struct statement s, GByteArray *answer, char **ret_error)
{
	s.skips_shards = m->is_partial;
	int r = clickhouse_run(m->clickhouse, &s, answer, ret_error);
	if (r != -EHOSTDOWN || m->is_partial)
		return r;
	g_clear_pointer(ret_error, g_free);
	s.skips_shards = m->is_partial = true;
	return clickhouse_run(m->clickhouse, &s, answer, ret_error);
}

int merge_select(struct merge *m, const char *sql, GByteArray *answer, char **ret_error)
{
	return run(m, (struct statement){sql, .reads_slots = true}, answer, ret_error);
}

bool merge_is_partial(const struct merge *m)
{
	return m->is_partial;
}

static void put_section(GByteArray *out, enum fleet_section tag, const GByteArray *content)
{
	buffer_uint(out, tag, 1);
	row_put_bytes(out, content->data, content->len);
}

static void put_json(GByteArray *out, enum fleet_section tag, json_t *value)
{
	g_autofree char *text = json_dumps(value, JSON_COMPACT);
	buffer_uint(out, tag, 1);
	row_put_string(out, text);
	json_decref(value);
}

/* Returns the SQL for the number of the time step in which a slot's midpoint lies. */
static char *step_column(const struct merge_plan *plan)
{
	return g_strdup_printf(
		"toUInt64(intDiv(start_ns + toInt64(intDiv(duration_ns, 2)), %u000000000))",
		plan->step_s);
}

/* The rows of `slots` that a part's sums are taken from. */
struct slot_rows {
	const char *condition;
	bool has_copies; /* Some slot is on two shards. */
};

/* Returns a FROM clause that reads each of the slots once. The caller g_free()s it. */
static char *from_clause(const struct slot_rows *rows, const char *array_join)
{
	if (!rows->has_copies)
		return g_strdup_printf("FROM slots FINAL %s PREWHERE %s", array_join,
				       rows->condition);
	return g_strdup_printf("FROM (SELECT * FROM slots FINAL PREWHERE %s "
			       "LIMIT 1 BY host, start_ns, slot) %s",
			       rows->condition, array_join);
}

static int add_samples(struct merge *m, const struct merge_plan *plan, enum fleet_section tag,
		       const struct slot_rows *rows, char **ret_error)
{
	const char *kind = tag == MERGE_CPU ? "cpu" : "wait";
	unsigned splits = plan->splits &
			  (tag == MERGE_CPU ? ~(unsigned)(SPLITS_WAKER | SPLITS_UNBROKEN) : ~0U);
	g_autoptr(GString) keys = g_string_new(NULL), arrays = g_string_new(NULL);
	g_autofree char *step = step_column(plan);
	if (splits & SPLITS_STEP)
		g_string_append_printf(keys, ", %s", step);
	if (splits & SPLITS_HOST)
		g_string_append(keys, ", cityHash64(host)");
	if (splits & SPLITS_THREAD) {
		g_string_append(keys, ", thread");
		g_string_append_printf(arrays, ", %s_threads AS thread", kind);
	}
	if (splits & SPLITS_WAKER) {
		g_string_append(keys, ", waker");
		g_string_append(arrays, ", wait_wakers AS waker");
	}
	g_autofree char *join =
		g_strdup_printf("ARRAY JOIN %s_stacks AS stack, %s_counts AS n, %s_times AS t%s",
				kind, kind, kind, arrays->str);
	g_autofree char *from = from_clause(rows, join);
	g_autofree char *sql = g_strdup_printf(
		"SELECT stack, sum(n), sum(t * host_weight)%s%s %s GROUP BY stack%s", keys->str,
		splits & SPLITS_UNBROKEN
			? ", countIf(n = 1 AND t + least(wait_period_ns, intDiv(duration_ns, 10)) "
			  ">= duration_ns)"
			: "",
		from, keys->str);

	g_autoptr(GByteArray) answer = g_byte_array_new();
	int r = merge_select(m, sql, answer, ret_error);
	for (struct cursor in = cursor_make(answer->data, answer->len); cursor_left(&in);) {
		intern_add(&m->stacks, &(uint64_t){cursor_u64(&in)});
		cursor_bytes(&in, (2 + __builtin_popcount(splits)) * sizeof(uint64_t));
	}
	put_section(m->parts, tag, answer);
	return r;
}

static char *summaries_sql(const struct merge_plan *plan, const struct slot_rows *rows)
{
	g_autofree char *from = from_clause(rows, "");
	g_autofree char *step = plan->splits & SPLITS_STEP ? step_column(plan) : NULL;
	GString *sql = g_string_new("SELECT host, cityHash64(host)");
	g_autoptr(GString) keys = g_string_new("host");
	if (step) {
		g_string_append_printf(sql, ", %s", step);
		g_string_append_printf(keys, ", %s", step);
	}
	for (const struct fleet_summary_column *c = fleet_summary_columns; c->name; c++) {
		g_string_append_printf(sql, ", %s(%s)", c->merger ?: "", c->name);
		if (!c->merger)
			g_string_append_printf(keys, ", %s", c->name);
	}
	g_string_append_printf(
		sql,
		", min(start_ns), max(start_ns + toInt64(duration_ns)), count(), "
		"countIf(active_ns > 0), sum(missed_before), groupUniqArrayArray(notes) "
		"%s GROUP BY %s ORDER BY host, min(start_ns)",
		from, keys->str);
	return g_string_free(sql, FALSE);
}

static int add_threads(struct merge *m, const char *condition, char **ret_error)
{
	g_autofree char *sql = g_strdup_printf(
		"SELECT DISTINCT id, host, pid, tid, name, process FROM slots "
		"ARRAY JOIN thread_ids AS id, thread_pids AS pid, thread_tids AS tid, "
		"thread_names AS name, thread_processes AS process PREWHERE %s",
		condition);
	g_autoptr(GByteArray) answer = g_byte_array_new();
	int r = merge_select(m, sql, answer, ret_error);
	put_section(m->parts, MERGE_THREADS, answer);
	return r;
}

/* New slots arrive all the time, so the threads and summaries are fetched after the samples that
 * refer to them. */
static int add_sums(struct merge *m, const struct merge_plan *plan, const struct slot_rows *rows,
		    char **ret_error)
{
	g_autofree char *sql = summaries_sql(plan, rows);
	g_autoptr(GByteArray) summaries = g_byte_array_new();
	int r = plan->wants_cpu ? add_samples(m, plan, MERGE_CPU, rows, ret_error) : 0;
	if (r == 0 && plan->wants_waits)
		r = add_samples(m, plan, MERGE_WAITS, rows, ret_error);
	if (r == 0 && (plan->splits & SPLITS_THREAD))
		r = add_threads(m, rows->condition, ret_error);
	if (r < 0 || (r = merge_select(m, sql, summaries, ret_error)) < 0)
		return r;
	put_section(m->parts, MERGE_SUMMARIES, summaries);
	return summaries->len ? 0 : -ENODATA;
}

static int find_copies(struct merge *m, struct slot_rows *rows, char **ret_error)
{
	g_autofree char *sql =
		g_strdup_printf("SELECT host FROM slots FINAL PREWHERE %s GROUP BY host "
				"HAVING count() > uniqExact(cityHash64(start_ns, slot)) LIMIT 1",
				rows->condition);
	g_autoptr(GByteArray) answer = g_byte_array_new();
	int r = merge_select(m, sql, answer, ret_error);
	rows->has_copies = answer->len > 0;
	return r;
}

int merge_add_part(struct merge *m, const struct merge_plan *plan, const struct fleet_selection *s,
		   char **ret_error)
{
	g_autoptr(GString) condition = g_string_new(NULL);
	fleet_selection_put_condition(condition, plan->service, s);
	g_autofree char *scope = fleet_selection_describe(s);
	put_json(m->parts, MERGE_PART,
		 json_pack("{so sI sI}", "scope", json_text(scope), "since_ns",
			   (json_int_t)s->since_ns, "until_ns", (json_int_t)s->until_ns));
	g_string_append_printf(m->any_part, "%s(%s)", m->any_part->len ? " OR " : "",
			       condition->str);
	m->since_ns = MIN(m->since_ns, s->since_ns);
	m->until_ns = MAX(m->until_ns, s->until_ns);

	/* Look for copies after summing, since they may arrive meanwhile. If there are any, the
	 * sums are taken again. */
	struct slot_rows rows = {condition->str};
	guint start = m->parts->len;
	int r = add_sums(m, plan, &rows, ret_error);
	if (r < 0 || (r = find_copies(m, &rows, ret_error)) < 0 || !rows.has_copies)
		return r;
	g_byte_array_set_size(m->parts, start);
	return add_sums(m, plan, &rows, ret_error);
}

/* Fetches the rows of the `wanted` ids from the table of stacks or frames, as `id` says. Many hosts
 * send the same row, and any one copy will do. */
static int look_up(struct merge *m, const char *service, const char *id, const char *columns,
		   const struct intern *wanted, GByteArray *answer, char **ret_error)
{
	if (!wanted->n_items)
		return 0;
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_array_append_vals(ids, wanted->items, wanted->n_items);
	g_autoptr(GString) sql = g_string_new(NULL);
	g_string_printf(sql, "SELECT %s, %s FROM %ss WHERE ", id, columns, id);
	fleet_selection_put_days(sql, service, m->since_ns, m->until_ns);
	g_string_append_printf(sql, " AND %s IN ids LIMIT 1 BY %s", id, id);
	return run(m, (struct statement){sql->str, .ids = ids}, answer, ret_error);
}

static void list_frames(const GByteArray *stacks, struct intern *frames)
{
	for (struct cursor in = cursor_make(stacks->data, stacks->len); cursor_left(&in);) {
		cursor_bytes(&in, sizeof(uint64_t) + 1);
		for (uint64_t n = cursor_varint(&in); n && !cursor_failed(&in); n--)
			intern_add(frames, &(uint64_t){cursor_u64(&in)});
	}
}

/* The condition `stack != 0` is there for ClickHouse 18.16, which drops that column before the join
 * unless something else uses it. */
static int select_sightings(struct merge *m, const char *kind, const GArray *pairs,
			    GByteArray *answer, char **ret_error)
{
	g_autofree char *sql = g_strdup_printf(
		"SELECT other, thread, min(start_ns), max(start_ns) FROM slots "
		"ARRAY JOIN %s_stacks AS stack, %s_threads AS thread "
		"ALL INNER JOIN ids USING stack WHERE (%s) AND stack != 0 "
		"GROUP BY host, other, thread ORDER BY cityHash64(host), other, thread LIMIT %d",
		kind, kind, m->any_part->str, MAX_SIGHTINGS);
	return run(m,
		   (struct statement){sql, .ids = pairs, .has_id_pairs = true, .reads_slots = true},
		   answer, ret_error);
}

/* Fetches which threads ran the stacks that have namesakes, and when. Two functions of one name are
 * different functions if some process ran both (see query/names/namesakes.h), and the sums alone do
 * not show that. */
static int add_sightings(struct merge *m, const struct merge_plan *plan, const GByteArray *stacks,
			 const GByteArray *frames, char **ret_error)
{
	g_autoptr(GArray) pairs = namesake_stacks_find(stacks, frames);
	if (!pairs->len)
		return 0;
	g_autoptr(GByteArray) answer = g_byte_array_new();
	int r = plan->wants_cpu ? select_sightings(m, "cpu", pairs, answer, ret_error) : 0;
	if (r == 0 && plan->wants_waits)
		r = select_sightings(m, "wait", pairs, answer, ret_error);
	if (r == 0 && !(plan->splits & SPLITS_THREAD))
		r = add_threads(m, m->any_part->str, ret_error);
	put_section(m->parts, MERGE_SIGHTINGS, answer);
	return r;
}

int merge_finish(struct merge *m, const struct merge_plan *plan, char **ret_error)
{
	g_autoptr(GByteArray) stacks = g_byte_array_new(), frames = g_byte_array_new();
	int r = look_up(m, plan->service, "stack", "stack_end, frames", &m->stacks, stacks,
			ret_error);
	struct intern frame_ids = INTERN_INIT(uint64_t);
	list_frames(stacks, &frame_ids);
	if (r == 0)
		r = look_up(
			m, plan->service, "frame",
			"kind, object, build_id, package, object_flags, object_id, file_offset, "
			"address, function_address, symbols, files, lines, function_files, "
			"first_lines",
			&frame_ids, frames, ret_error);
	intern_clear(&frame_ids);
	if (r < 0 || (r = add_sightings(m, plan, stacks, frames, ret_error)) < 0)
		return r;

	g_autoptr(GByteArray) head = g_byte_array_new();
	buffer_bytes(head, FLEET_MERGE_MAGIC, strlen(FLEET_MERGE_MAGIC));
	put_json(head, MERGE_HEADER,
		 json_pack("{so si si sb sb}", "target", json_text(plan->service), "splits",
			   plan->splits, "step_s", plan->step_s, "partial", m->is_partial,
			   "unreplicated", replicas_lack_replication(m->clickhouse)));
	put_section(head, MERGE_FRAMES, frames);
	put_section(head, MERGE_STACKS, stacks);
	buffer_bytes(head, m->parts->data, m->parts->len);
	int fd = file_from_memory(head->data, head->len);
	return fd < 0 ? fail_with(ret_error, -fd, "Cannot keep the answer: %s.", g_strerror(-fd))
		      : fd;
}

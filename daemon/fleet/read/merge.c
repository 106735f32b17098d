/* A merge takes several statements. First ClickHouse adds up each part's samples by stack id. Then
 * the rows of those stacks are fetched, and then the rows of their frames.
 *
 * A name's samples come from two tables. `slots` has those of the target of that name. `shares` has
 * those that other targets recorded of the service of that name, as far as claims.h lets them
 * count.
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
#include "fleet/read/claims.h"
#include "fleet/read/namesake_stacks.h"
#include "proto/varlink.h"
#include "store/fleet/fleet_rows.h"

/* The limit on rows of sightings. If there are more, only some hosts provide the evidence for which
 * functions are versions of each other. */
#define MAX_SIGHTINGS 2000000

struct merge {
	struct selector *selector;
	GByteArray *parts;
	struct intern stacks; /* uint64_t */
	int64_t since_ns, until_ns;
	GString *any_part;   /* The parts' selections, joined by OR. */
	GHashTable *targets; /* The names of those whose samples are read. */
	bool has_shares;     /* Some of the samples are from `shares`. */
};

struct merge *merge_new(struct selector *selector)
{
	struct merge *m = g_new(struct merge, 1);
	*m = (struct merge){
		.selector = selector,
		.parts = g_byte_array_new(),
		.stacks = INTERN_INIT(uint64_t),
		.since_ns = INT64_MAX,
		.until_ns = INT64_MIN,
		.any_part = g_string_new(NULL),
		.targets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	return m;
}

void merge_free(struct merge *m)
{
	if (!m)
		return;
	g_byte_array_unref(m->parts);
	intern_clear(&m->stacks);
	g_string_free(m->any_part, TRUE);
	g_hash_table_unref(m->targets);
	g_free(m);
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

/* Some rows of the table `slots` or `shares`. */
struct rows {
	const char *table;
	const char *condition; /* NULL if there are no such rows. */
	bool has_copies;       /* Some row is on two shards. */
};

/* The rows that a part's sums are taken from. */
struct part {
	struct rows named;  /* The slots of the target that has the name. */
	struct rows shares; /* What other targets have of the service. */
	struct rows timed;  /* The slots of all those targets, which say how long they recorded. */
	struct rows valued; /* The shares that have the vitals. */
	const struct claims *claims;
};

/* Returns the columns that tell a host's rows apart. */
static const char *key_columns(const struct rows *rows)
{
	return g_str_equal(rows->table, "shares") ? "service, start_ns, slot, target, instance"
						  : "service, start_ns, slot";
}

/* Returns a FROM clause that reads each of the rows once. The caller g_free()s it. The subquery has
 * no PREWHERE, with which ClickHouse 18.16 fails if a shard has no rows. */
static char *from_clause(const struct rows *rows, const char *array_join)
{
	if (!rows->has_copies)
		return g_strdup_printf("FROM %s FINAL %s PREWHERE %s", rows->table, array_join,
				       rows->condition);
	return g_strdup_printf("FROM (SELECT * FROM %s FINAL WHERE %s LIMIT 1 BY host, %s) %s",
			       rows->table, rows->condition, key_columns(rows), array_join);
}

/* Runs a SELECT whose answer is a section. Takes ownership of `sql`. */
static int add_section(struct merge *m, enum fleet_section tag, char *sql, char **ret_error)
{
	g_autoptr(GByteArray) answer = g_byte_array_new();
	int r = select_slots(m->selector, sql, answer, ret_error);
	put_section(m->parts, tag, answer);
	g_free(sql);
	return r;
}

static int select_samples(struct merge *m, const struct merge_plan *plan, enum fleet_section tag,
			  const struct rows *rows, GByteArray *answer, char **ret_error)
{
	if (!rows->condition)
		return 0;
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

	guint start = answer->len;
	int r = select_slots(m->selector, sql, answer, ret_error);
	if (answer->len == start)
		return r;
	for (struct cursor in = cursor_make(answer->data + start, answer->len - start);
	     cursor_left(&in);) {
		intern_add(&m->stacks, &(uint64_t){cursor_u64(&in)});
		cursor_bytes(&in, (2 + __builtin_popcount(splits)) * sizeof(uint64_t));
	}
	return r;
}

static int add_samples(struct merge *m, const struct merge_plan *plan, enum fleet_section tag,
		       const struct part *part, char **ret_error)
{
	g_autoptr(GByteArray) answer = g_byte_array_new();
	int r = select_samples(m, plan, tag, &part->named, answer, ret_error);
	if (r == 0)
		r = select_samples(m, plan, tag, &part->shares, answer, ret_error);
	put_section(m->parts, tag, answer);
	return r;
}

/* Returns ", " and the step's column, or "" if time is not split. */
static char *step_key(const struct merge_plan *plan)
{
	g_autofree char *step = step_column(plan);
	return plan->splits & SPLITS_STEP ? g_strconcat(", ", step, NULL) : g_strdup("");
}

/* The slots of other targets give their times and losses. Their samples and CPU time are mostly
 * those of other services, so these come from shares_sql(). */
static char *summaries_sql(const struct merge_plan *plan, const struct part *part)
{
	g_autofree char *from = from_clause(&part->timed, ""), *step = step_key(plan);
	g_autoptr(GString) if_named = g_string_new(NULL), keys = g_string_new(step);
	if (part->shares.condition) {
		clickhouse_put_literal(g_string_append(if_named, " * (service = "),
				       plan->service ?: "");
		g_string_append_c(if_named, ')');
	}
	GString *sql = g_string_new(NULL);
	g_string_printf(sql, "SELECT host, cityHash64(host)%s", step);
	for (const struct fleet_summary_column *c = fleet_summary_columns; c->name; c++) {
		g_string_append_printf(sql, ", %s(%s%s)", c->merger ?: "", c->name,
				       c->is_shared ? if_named->str : "");
		if (!c->merger)
			g_string_append_printf(keys, ", %s", c->name);
	}
	g_string_append_printf(
		sql,
		", min(start_ns), max(start_ns + toInt64(duration_ns)), count(), "
		"countIf(active_ns > 0), sum(missed_before), groupUniqArrayArray(notes) "
		"%s GROUP BY host%s ORDER BY host, min(start_ns)",
		from, keys->str);
	return g_string_free(sql, FALSE);
}

static char *shares_sql(const struct merge_plan *plan, const struct rows *shares)
{
	g_autofree char *from = from_clause(shares, ""), *step = step_key(plan);
	g_autoptr(GString) columns = g_string_new(step), keys = g_string_new(step);
	for (const struct fleet_summary_column *c = fleet_summary_columns; c->name; c++) {
		if (!c->merger || c->is_shared)
			g_string_append_printf(columns, ", %s(%s)", c->merger ?: "", c->name);
		if (!c->merger)
			g_string_append_printf(keys, ", %s", c->name);
	}
	return g_strdup_printf("SELECT cityHash64(host)%s %s GROUP BY host%s", columns->str, from,
			       keys->str);
}

static char *values_sql(const struct merge_plan *plan, const struct rows *valued)
{
	g_autofree char *from =
		from_clause(valued, "ARRAY JOIN value_names AS name, value_amounts AS amount");
	g_autofree char *step = step_key(plan);
	return g_strdup_printf(
		"SELECT host%s, instance, name, max(host_weight), sum(amount), "
		"argMax(amount, start_ns), max(amount) %s GROUP BY host%s, instance, name "
		"ORDER BY %s",
		step, from, step, *step ? step + 1 : "host");
}

static char *threads_sql(const char *table, const char *condition)
{
	return g_strdup_printf(
		"SELECT DISTINCT id, host, pid, tid, name, process FROM %s "
		"ARRAY JOIN thread_ids AS id, thread_pids AS pid, thread_tids AS tid, "
		"thread_names AS name, thread_processes AS process PREWHERE %s",
		table, condition);
}

static int add_threads(struct merge *m, const struct rows *rows, char **ret_error)
{
	return rows->condition ? add_section(m, MERGE_THREADS,
					     threads_sql(rows->table, rows->condition), ret_error)
			       : 0;
}

/* `extras` has no column for the labels of hosts, so it is read for the whole range of time. */
static int add_labels(struct merge *m, const struct merge_plan *plan, const struct part *part,
		      const struct fleet_selection *s, char **ret_error)
{
	if (!m->selector->has_shares)
		return 0;
	GString *sql = g_string_new("SELECT DISTINCT id, instance FROM extras ARRAY JOIN "
				    "thread_ids AS id, thread_labels AS instance PREWHERE ");
	fleet_selection_put_blocks(sql, plan->service, s);
	int r = add_section(m, MERGE_THREAD_LABELS, g_string_free(sql, FALSE), ret_error);
	if (r < 0 || !part->shares.condition)
		return r;
	return add_section(m, MERGE_THREAD_LABELS,
			   g_strdup_printf("SELECT DISTINCT id, instance FROM shares "
					   "ARRAY JOIN thread_ids AS id PREWHERE %s",
					   part->shares.condition),
			   ret_error);
}

/* Writes the rows of MERGE_SERVICES: ClickHouse's sums, each with the time of its claim. */
static int add_services(struct merge *m, const struct merge_plan *plan, const struct part *part,
			char **ret_error)
{
	g_autofree char *from = from_clause(&part->shares, ""), *step = step_key(plan);
	g_autofree char *sql = g_strdup_printf(
		"SELECT service, host%s, instance, target, max(host_weight), max(wait_period_ns), "
		"sum(cpu_ns), sum(runnable_ns), sum(blocked_ns), sum(samples) %s "
		"GROUP BY service, host%s, instance, target ORDER BY %s%s service, instance",
		step, from, step, *step ? step + 1 : "", *step ? "," : "");
	g_autoptr(GByteArray) answer = g_byte_array_new(), rows = g_byte_array_new();
	int r = select_slots(m->selector, sql, answer, ret_error);
	for (struct cursor in = cursor_make(answer->data, answer->len); cursor_left(&in);) {
		g_autofree char *service = row_string(&in);
		const uint8_t *start = in.at;
		g_autofree char *host = row_string(&in);
		cursor_bytes(&in, *step ? sizeof(uint64_t) : 0);
		row_bytes(&in);
		row_bytes(&in);
		if (!cursor_bytes(&in, 6 * sizeof(uint64_t)))
			break;
		buffer_bytes(rows, start, in.at - start);
		buffer_uint(rows, claims_time_ns(part->claims, service, host), 8);
	}
	put_section(m->parts, MERGE_SERVICES, rows);
	return r;
}

/* New slots arrive all the time, so the threads and summaries are fetched after the samples that
 * refer to them. */
static int add_sums(struct merge *m, const struct merge_plan *plan, const struct part *part,
		    const struct fleet_selection *s, char **ret_error)
{
	g_autofree char *sql = summaries_sql(plan, part);
	g_autoptr(GByteArray) summaries = g_byte_array_new();
	int r = plan->wants_cpu ? add_samples(m, plan, MERGE_CPU, part, ret_error) : 0;
	if (r == 0 && plan->wants_waits)
		r = add_samples(m, plan, MERGE_WAITS, part, ret_error);
	if (r == 0 && (plan->splits & SPLITS_THREAD))
		r = add_threads(m, &part->named, ret_error)
			    ?: add_threads(m, &part->shares, ret_error);
	if (r == 0 && plan->wants_labels)
		r = add_labels(m, plan, part, s, ret_error);
	if (r < 0 || (r = select_slots(m->selector, sql, summaries, ret_error)) < 0)
		return r;
	if (!summaries->len)
		return -ENODATA;
	put_section(m->parts, MERGE_SUMMARIES, summaries);
	if (plan->lists_services)
		r = add_services(m, plan, part, ret_error);
	else if (part->shares.condition)
		r = add_section(m, MERGE_SHARES, shares_sql(plan, &part->shares), ret_error);
	if (r == 0 && part->valued.condition)
		r = add_section(m, MERGE_VALUES, values_sql(plan, &part->valued), ret_error);
	return r;
}

/* A share is sent with its slot and to the same shard, so only the slots need to be looked at. */
static int find_copies(struct merge *m, struct part *part, char **ret_error)
{
	g_autofree char *sql =
		g_strdup_printf("SELECT host FROM slots FINAL PREWHERE %s GROUP BY service, host "
				"HAVING count() > uniqExact(cityHash64(start_ns, slot)) LIMIT 1",
				part->timed.condition);
	g_autoptr(GByteArray) answer = g_byte_array_new();
	int r = select_slots(m->selector, sql, answer, ret_error);
	part->named.has_copies = part->shares.has_copies = answer->len > 0;
	part->timed.has_copies = part->valued.has_copies = answer->len > 0;
	return r;
}

/* The conditions of a part's rows, each without the selection's own. */
struct scopes {
	GString *named, *shares, *timed, *valued;
};

static void put_scopes(const struct merge_plan *plan, const struct claims *claims, struct scopes *s)
{
	if (plan->lists_services) {
		claims_put_scope(s->shares, plan->service);
		claims_put_shares(g_string_append(s->shares, " AND "), claims);
		claims_put_recorders(s->timed, claims);
		g_string_assign(s->valued, s->shares->str);
		return;
	}
	g_autoptr(GString) name = g_string_new(NULL);
	clickhouse_put_literal(name, plan->service);
	g_string_printf(s->named, "service = %s", name->str);
	g_string_assign(s->timed, s->named->str);
	g_string_printf(s->valued, "service = '' AND target = %s", name->str);
	if (!claims->all->len)
		return;
	g_string_printf(s->shares, "service = %s AND target != service AND ", name->str);
	claims_put_shares(s->shares, claims);
	claims_put_slots(g_string_append(s->timed, " OR "), claims);
	g_string_append_printf(s->valued, " OR (%s)", s->shares->str);
}

/* Adds the selection to a scope, and returns the whole condition, or NULL if the scope is empty. */
static const char *finish_condition(GString *scope, const struct fleet_selection *s)
{
	if (!scope->len)
		return NULL;
	fleet_selection_put_condition(g_string_append(g_string_prepend_c(scope, '('), ") AND "),
				      NULL, s);
	return scope->str;
}

static void start_part(struct merge *m, const struct merge_plan *plan, const struct claims *claims,
		       const struct fleet_selection *s)
{
	g_autofree char *scope = fleet_selection_describe(s);
	put_json(m->parts, MERGE_PART,
		 json_pack("{so sI sI}", "scope", json_text(scope), "since_ns",
			   (json_int_t)s->since_ns, "until_ns", (json_int_t)s->until_ns));
	g_string_append(m->any_part, m->any_part->len ? " OR (" : "(");
	fleet_selection_put_condition(m->any_part, plan->service, s);
	g_string_append_c(m->any_part, ')');
	m->since_ns = MIN(m->since_ns, s->since_ns);
	m->until_ns = MAX(m->until_ns, s->until_ns);
	m->has_shares |= claims->all->len > 0;
	g_hash_table_add(m->targets, g_strdup(plan->service ?: ""));
	for (guint i = 0; i < claims->all->len; i++)
		g_hash_table_add(m->targets, g_strdup(claims_at(claims, i)->target));
}

int merge_add_part(struct merge *m, const struct merge_plan *plan, const struct fleet_selection *s,
		   char **ret_error)
{
	auto_free(claims) claims = NULL;
	int r = (plan->lists_services ? claims_on_all : claims_on_service)(
		m->selector, plan->service, s, &claims, ret_error);
	if (r < 0 || (plan->lists_services && !claims->all->len))
		return r ?: -ENODATA;
	start_part(m, plan, claims, s);
	g_autoptr(GString) named = g_string_new(NULL), shares = g_string_new(NULL);
	g_autoptr(GString) timed = g_string_new(NULL), valued = g_string_new(NULL);
	put_scopes(plan, claims, &(struct scopes){named, shares, timed, valued});
	if (!plan->wants_values || !m->selector->has_shares)
		g_string_truncate(valued, 0);
	struct part part = {{"slots", finish_condition(named, s)},
			    {"shares", finish_condition(shares, s)},
			    {"slots", finish_condition(timed, s)},
			    {"shares", finish_condition(valued, s)},
			    claims};

	/* Look for copies after summing, since they may arrive meanwhile. If there are any, the
	 * sums are taken again. */
	guint start = m->parts->len;
	r = add_sums(m, plan, &part, s, ret_error);
	if (r < 0 || (r = find_copies(m, &part, ret_error)) < 0 || !part.timed.has_copies)
		return r;
	g_byte_array_set_size(m->parts, start);
	return add_sums(m, plan, &part, s, ret_error);
}

/* Fetches the rows of the `wanted` ids from the table of stacks or frames, as `id` says. Many hosts
 * send the same row, and any one copy will do. */
static int look_up(struct merge *m, const char *id, const char *columns,
		   const struct intern *wanted, GByteArray *answer, char **ret_error)
{
	if (!wanted->n_items)
		return 0;
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_array_append_vals(ids, wanted->items, wanted->n_items);
	g_autoptr(GString) sql = g_string_new(NULL);
	g_string_printf(sql, "SELECT %s, %s FROM %ss WHERE ", id, columns, id);
	fleet_selection_put_days(sql, m->targets, m->since_ns, m->until_ns);
	g_string_append_printf(sql, " AND %s IN ids LIMIT 1 BY %s", id, id);
	return select_statement(m->selector, (struct statement){sql->str, .ids = ids}, answer,
				ret_error);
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
static int select_sightings(struct merge *m, const char *table, const char *kind,
			    const GArray *pairs, GByteArray *answer, char **ret_error)
{
	g_autofree char *sql = g_strdup_printf(
		"SELECT other, thread, min(start_ns), max(start_ns) FROM %s "
		"ARRAY JOIN %s_stacks AS stack, %s_threads AS thread "
		"ALL INNER JOIN ids USING stack WHERE (%s) AND stack != 0 "
		"GROUP BY host, other, thread ORDER BY cityHash64(host), other, thread LIMIT %d",
		table, kind, kind, m->any_part->str, MAX_SIGHTINGS);
	return select_statement(
		m->selector,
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
	int r = 0;
	for (int i = 0; i <= m->has_shares && r == 0; i++) {
		const char *table = i ? "shares" : "slots";
		if (plan->wants_cpu)
			r = select_sightings(m, table, "cpu", pairs, answer, ret_error);
		if (r == 0 && plan->wants_waits)
			r = select_sightings(m, table, "wait", pairs, answer, ret_error);
		if (r == 0 && !(plan->splits & SPLITS_THREAD))
			r = add_threads(m, &(struct rows){table, m->any_part->str}, ret_error);
	}
	put_section(m->parts, MERGE_SIGHTINGS, answer);
	return r;
}

int merge_finish(struct merge *m, const struct merge_plan *plan, char **ret_error)
{
	g_autoptr(GByteArray) stacks = g_byte_array_new(), frames = g_byte_array_new();
	int r = look_up(m, "stack", "stack_end, frames", &m->stacks, stacks, ret_error);
	struct intern frame_ids = INTERN_INIT(uint64_t);
	list_frames(stacks, &frame_ids);
	if (r == 0)
		r = look_up(
			m, "frame",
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
		 json_pack("{so si si sb sb}", "target", json_text(plan->service ?: ""), "splits",
			   plan->splits, "step_s", plan->step_s, "partial", m->selector->is_partial,
			   "unreplicated", replicas_lack_replication(m->selector->clickhouse)));
	put_section(head, MERGE_FRAMES, frames);
	put_section(head, MERGE_STACKS, stacks);
	buffer_bytes(head, m->parts->data, m->parts->len);
	int fd = file_from_memory(head->data, head->len);
	return fd < 0 ? fail_with(ret_error, -fd, "Cannot keep the answer: %s.", g_strerror(-fd))
		      : fd;
}

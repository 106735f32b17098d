#include "fleet/read/fleet_selection.h"

#include <inttypes.h>

#include "base/clock.h"
#include "fleet/database/clickhouse.h"
#include "store/fleet/fleet_rows.h"

/* How many blocks after its start a slot can end. slot_duration may be an hour, and a slot may end
 * late. */
#define LONGEST_SLOT_BLOCKS (3600 / FLEET_BLOCK_S + 1)

#define for_each_string(list, string) \
	for (size_t i_ = 0; ((string) = json_string_value(json_array_get(list, i_))); i_++)

static bool is_same_name(const char *label, const char *other)
{
	return strncmp(label, other, strcspn(label, "=") + 1) == 0;
}

static bool has_name(const json_t *labels, const char *label)
{
	const char *other;
	for_each_string(labels, other) if (is_same_name(label, other)) return true;
	return false;
}

void fleet_selection_split(struct fleet_selection *range, const json_t *wanted,
			   struct fleet_selection *baseline)
{
	json_t *hosts = json_object_get(wanted, "hosts"),
	       *labels = json_object_get(wanted, "labels");
	json_t *times = json_object_get(wanted, "range");
	*baseline = (struct fleet_selection){
		json_incref(hosts ?: range->hosts), labels ? json_copy(labels) : json_array(),
		.since_ns = range->since_ns, .until_ns = range->until_ns};
	const char *label;
	for_each_string(range->labels, label) if (!has_name(labels, label))
		json_array_append_new(baseline->labels, json_string(label));
	if (times) {
		json_int_t since_ns = INT64_MIN, until_ns = range->since_ns;
		json_unpack(times, "{s?I s?I}", "since_ns", &since_ns, "until_ns", &until_ns);
		baseline->since_ns = since_ns;
		baseline->until_ns = until_ns;
		return;
	}

	range->other_hosts = range->hosts ? NULL : json_incref(hosts);
	range->other_labels = json_array();
	for_each_string(labels, label) if (!has_name(range->labels, label))
		json_array_append_new(range->other_labels, json_string(label));
}

void fleet_selection_clear(struct fleet_selection *s)
{
	json_decref(s->hosts);
	json_decref(s->labels);
	json_decref(s->other_hosts);
	json_decref(s->other_labels);
}

static void put_glob(GString *sql, const char *glob)
{
	g_string_append(sql, " OR ");
	if (!strpbrk(glob, "*?")) {
		clickhouse_put_literal(g_string_append(sql, "host = "), glob);
		return;
	}
	g_autoptr(GString) pattern = g_string_new("^");
	for (const char *c = glob; *c; c++)
		if (*c == '*' || *c == '?')
			g_string_append(pattern, *c == '*' ? ".*" : ".");
		else
			g_string_append_c(g_string_append(pattern, g_ascii_ispunct(*c) ? "\\" : ""),
					  *c);
	clickhouse_put_literal(g_string_append(sql, "match(host, "),
			       g_string_append_c(pattern, '$')->str);
	g_string_append_c(sql, ')');
}

static void put_hosts(GString *sql, const char *joint, const json_t *globs)
{
	if (!json_array_size(globs))
		return;
	g_string_append_printf(sql, " %s (0", joint);
	const char *glob;
	for_each_string(globs, glob) put_glob(sql, glob);
	g_string_append_c(sql, ')');
}

/* Appends a condition that the slot has any of the `labels` with the same name as `label`. */
static void put_label(GString *sql, const char *joint, const json_t *labels, const char *label)
{
	g_string_append_printf(sql, " %s (0", joint);
	const char *other;
	for_each_string(labels, other)
	{
		if (is_same_name(label, other)) {
			clickhouse_put_literal(g_string_append(sql, " OR has(labels, "), other);
			g_string_append_c(sql, ')');
		}
	}
	g_string_append_c(sql, ')');
}

/* Returns the start of the period that contains `ns`, or of the one `n_later` periods later. The
 * time is clamped, because ClickHouse 18.16 has no dates past 2105. */
static unsigned period_start_s(int64_t ns, unsigned period_s, unsigned n_later)
{
	int64_t s = CLAMP(ns / (int64_t)NSEC_PER_SEC, 0, 4200000000);
	return s - s % period_s + n_later * period_s;
}

void fleet_selection_put_blocks(GString *sql, const char *service, const struct fleet_selection *s)
{
	clickhouse_put_literal(g_string_append(sql, service ? "service = " : "host >= "),
			       service ?: "");
	/* A slot is in the block in which it ends. */
	if (s->since_ns != INT64_MIN)
		g_string_append_printf(sql, " AND block >= toDateTime(%u)",
				       period_start_s(s->since_ns, FLEET_BLOCK_S, 0));
	if (s->until_ns != INT64_MAX)
		g_string_append_printf(
			sql, " AND block <= toDateTime(%u) AND start_ns < %" PRId64,
			period_start_s(s->until_ns, FLEET_BLOCK_S, LONGEST_SLOT_BLOCKS),
			s->until_ns + (s->until_ns == s->since_ns));
	put_hosts(sql, "AND", s->hosts);
}

void fleet_selection_put_condition(GString *sql, const char *service,
				   const struct fleet_selection *s)
{
	fleet_selection_put_blocks(sql, service, s);
	/* A slot counts if it overlaps the range. */
	if (s->since_ns != INT64_MIN)
		g_string_append_printf(sql, " AND start_ns + toInt64(duration_ns) > %" PRId64,
				       s->since_ns);
	put_hosts(sql, "AND NOT", s->other_hosts);
	const char *label;
	for_each_string(s->labels, label) put_label(sql, "AND", s->labels, label);
	for_each_string(s->other_labels, label) put_label(sql, "AND NOT", s->other_labels, label);
}

void fleet_selection_put_days(GString *sql, GHashTable *targets, int64_t since_ns, int64_t until_ns)
{
	clickhouse_put_one_of(sql, "service", targets);
	g_string_append_printf(sql, " AND day >= toDateTime(%u) AND day <= toDateTime(%u)",
			       period_start_s(since_ns, FLEET_DAY_S, 0),
			       period_start_s(until_ns, FLEET_DAY_S, 1));
}

char *fleet_selection_describe(const struct fleet_selection *s)
{
	GString *text = g_string_new(NULL);
	const json_t *lists[] = {s->hosts, s->labels, s->other_hosts, s->other_labels};
	const char *item;
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		for_each_string(lists[i], item) g_string_append_printf(
			text, "%s%s%s", text->len ? ", " : "", i < 2 ? "" : "not ", item);
	return g_string_free(text, FALSE);
}

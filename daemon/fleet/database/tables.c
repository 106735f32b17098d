/* All SQL here must run on ClickHouse 18.16 and on the current version alike.
 *
 * The tables are ReplacingMergeTrees, in which rows with equal keys replace each other. That makes
 * it safe to send a row twice, but works only within a shard. So rows are sharded by their host.
 * This also keeps a batch in one part, and a shard's slots together with their stacks. */
#include "fleet/database/tables.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/log.h"
#include "base/text/parse.h"
#include "fleet/database/replicas.h"

/* The oldest format whose programs can use the tables. Adding a table or a column that older
 * programs can ignore does not change it, so a fleet's hosts can be upgraded one by one. */
#define FORMAT 1
/* The first major version of ClickHouse that has all the TTL features used here. */
#define TTL_SINCE_VERSION 21
#define BAD_ARGUMENTS "Code: 36"

const char *const table_names[N_FLEET_TABLES] = {[FLEET_FRAMES] = "frames",
						 [FLEET_STACKS] = "stacks",
						 [FLEET_EXTRAS] = "extras",
						 [FLEET_SHARES] = "shares",
						 [FLEET_SLOTS] = "slots"};

#define SAMPLE_COLUMNS                                                                           \
	"thread_ids Array(UInt64), thread_pids Array(UInt32), thread_tids Array(UInt32), "       \
	"thread_names Array(String), thread_processes Array(String), cpu_stacks Array(UInt64), " \
	"cpu_threads Array(UInt64), cpu_counts Array(UInt32), cpu_times Array(UInt64), "         \
	"wait_stacks Array(UInt64), wait_threads Array(UInt64), wait_counts Array(UInt32), "     \
	"wait_times Array(UInt64), wait_wakers Array(UInt64)"

static const struct table {
	const char *time_column, *key;
	unsigned granularity;
	const char *columns, *columns_after_summary;
} tables[N_FLEET_TABLES] = {
	[FLEET_FRAMES] = {"day", "service, frame", 1024,
			  "service String, day DateTime('UTC'), host String, frame UInt64, "
			  "kind UInt8, object String, build_id String, package String, "
			  "object_flags UInt8, object_id UInt64, file_offset UInt64, "
			  "address UInt64, function_address UInt64, symbols Array(String), "
			  "files Array(String), lines Array(UInt32), function_files Array(String), "
			  "first_lines Array(UInt32), names Array(String)"},
	[FLEET_STACKS] = {"day", "service, stack", 1024,
			  "service String, day DateTime('UTC'), host String, stack UInt64, "
			  "stack_end UInt8, frames Array(UInt64)"},
	[FLEET_EXTRAS] =
		{"block", "service, block, host, start_ns, slot", 512,
		 "service String, block DateTime('UTC'), host String, start_ns Int64, slot UInt64, "
		 "value_labels Array(String), value_names Array(String), value_units "
		 "Array(String), "
		 "value_is_level Array(UInt8), value_amounts Array(UInt64), "
		 "event_labels Array(String), event_kinds Array(String), event_details "
		 "Array(String), "
		 "event_times Array(UInt64), event_pids Array(UInt32), "
		 "thread_ids Array(UInt64), thread_labels Array(String)"},
	[FLEET_SLOTS] = {"block", "service, block, host, start_ns, slot", 512,
			 "service String, block DateTime('UTC'), host String, start_ns Int64, "
			 "slot UInt64, ts DateTime('UTC')",
			 "notes Array(String), " SAMPLE_COLUMNS
			 ", labels Array(String), missed_before UInt64"},
	[FLEET_SHARES] =
		{"block", "service, block, host, start_ns, slot, target, instance", 512,
		 "service String, block DateTime('UTC'), host String, start_ns Int64, slot UInt64, "
		 "target String, instance String, duration_ns UInt64, host_weight UInt64, "
		 "period_ns UInt64, wait_period_ns UInt64, cpu_ns UInt64, runnable_ns UInt64, "
		 "blocked_ns UInt64, samples UInt64, truncated UInt64, is_whole UInt8, "
		 "value_names Array(String), value_amounts Array(UInt64), " SAMPLE_COLUMNS
		 ", labels Array(String)"},
};

/* The row of the view `about`. The maximum age is stored on the server, so that one host's settings
 * cannot delete the history of the others. */
struct about {
	uint64_t format, max_age_s;
	bool has_ttl;
};

static int read_about(struct clickhouse *c, struct about *ret, char **ret_error)
{
	g_autoptr(GByteArray) answer = g_byte_array_new();
	int r = clickhouse_runf(c, answer, ret_error,
				"SELECT table_format, max_age_s, has_ttl FROM about");
	if (r < 0)
		return r;
	struct cursor in = cursor_make(answer->data, answer->len);
	ret->format = cursor_u64(&in);
	ret->max_age_s = cursor_u64(&in);
	ret->has_ttl = cursor_u8(&in);
	if (cursor_failed(&in) || cursor_left(&in))
		return fail_with(
			ret_error, EPROTO,
			"The server does not answer as ClickHouse does. Check the URL: its HTTP "
			"port is 8123 by default.");
	if (ret->format != FORMAT)
		return fail_with(
			ret_error, EPROTONOSUPPORT,
			"The fleet's tables were made by a newer profd. Upgrade this one.");
	return 0;
}

int tables_check(struct clickhouse *c, char **ret_error)
{
	return read_about(c, &(struct about){0}, ret_error);
}

int tables_have_shares(struct clickhouse *c, bool *ret, char **ret_error)
{
	uint64_t n;
	int r = clickhouse_ask_number(
		c, &n, ret_error,
		"SELECT count() FROM system.tables WHERE database = '%s' AND name = 'shares'",
		clickhouse_database(c));
	if (r == 0)
		*ret = n > 0;
	return r;
}

static int check_layout(struct clickhouse *c, const char *database, const char *cluster,
			char **ret_error)
{
	uint64_t n;
	int r = clickhouse_ask_number(c, &n, ret_error,
				      "SELECT count() FROM system.tables WHERE database = '%s' AND "
				      "name = 'slots' AND engine %s 'Distributed'",
				      database, cluster ? "!=" : "=");
	if (r == 0 && n)
		return fail_with(
			ret_error, EEXIST,
			"The database %s has tables for %s. Choose another database, or %s "
			"fleet.clickhouse.cluster.",
			database, cluster ? "a single node" : "a cluster",
			cluster ? "remove" : "set");
	if (r < 0 || !cluster)
		return r;
	r = clickhouse_ask_number(c, &n, ret_error,
				  "SELECT count() FROM system.clusters WHERE cluster = '%s'",
				  cluster);
	if (r == 0 && !n)
		return fail_with(ret_error, ENXIO,
				 "The server knows no cluster %s. Add it to remote_servers in "
				 "ClickHouse's own settings.",
				 cluster);
	return r;
}

static int set_ttl(struct clickhouse *c, const char *name, const struct table *t,
		   uint64_t max_age_s, char **ret_error)
{
	if (max_age_s)
		return clickhouse_runf(c, NULL, ret_error,
				       "ALTER TABLE %s MODIFY TTL toStartOfDay(%s) + "
				       "INTERVAL %" PRIu64 " SECOND",
				       name, t->time_column, max_age_s + FLEET_DAY_S);
	int r = clickhouse_runf(c, NULL, ret_error, "ALTER TABLE %s REMOVE TTL", name);
	if (r < 0 && !strstr(*ret_error, BAD_ARGUMENTS))
		return r;
	g_clear_pointer(ret_error, g_free); /* The table had no TTL to remove. */
	return 0;
}

static int create_table(struct clickhouse *c, enum fleet_table which, const char *database,
			const char *cluster, bool is_replicated, const struct about *about,
			char **ret_error)
{
	const struct table *t = &tables[which];
	g_autofree char *name = g_strconcat(table_names[which], cluster ? "_local" : "", NULL);
	g_autoptr(GString) columns = g_string_new(t->columns);
	if (t->columns_after_summary) {
		for (const struct fleet_summary_column *s = fleet_summary_columns; s->name; s++)
			g_string_append_printf(columns, ", %s UInt64", s->name);
		g_string_append_printf(columns, ", %s", t->columns_after_summary);
	}
	g_autofree char *engine =
		is_replicated ? replicas_engine(database, name) : g_strdup("ReplacingMergeTree()");
	int r = clickhouse_runf(c, NULL, ret_error,
				"CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = %s "
				"PARTITION BY toYYYYMMDD(%s) ORDER BY (%s) "
				"SETTINGS index_granularity = %u%s",
				name, columns->str, engine, t->time_column, t->key, t->granularity,
				about->has_ttl ? ", ttl_only_drop_parts = 1" : "");
	if (r == 0 && about->has_ttl)
		r = set_ttl(c, name, t, about->max_age_s, ret_error);
	if (r == 0 && cluster)
		r = clickhouse_runf(c, NULL, ret_error,
				    "CREATE TABLE IF NOT EXISTS %s (%s) "
				    "ENGINE = Distributed('%s', '%s', '%s', cityHash64(host))",
				    table_names[which], columns->str, cluster, database, name);
	return r;
}

static int write_about(struct clickhouse *c, const struct about *about, char **ret_error)
{
	int r = clickhouse_runf(c, NULL, ret_error, "DROP TABLE IF EXISTS about");
	return r < 0 ? r
		     : clickhouse_runf(c, NULL, ret_error,
				       "CREATE VIEW about AS SELECT toUInt64(%d) AS table_format, "
				       "toUInt64(%" PRIu64 ") AS max_age_s, toUInt8(%d) AS has_ttl",
				       FORMAT, about->max_age_s, about->has_ttl);
}

static int create_on(const char *url, const struct settings *s, const struct endpoint *endpoint,
		     char **ret_error)
{
	auto_free(clickhouse) c = clickhouse_new(endpoint, url);
	const char *cluster = s->clickhouse.cluster;
	g_autofree char *create =
		g_strdup_printf("CREATE DATABASE IF NOT EXISTS `%s`", endpoint->database);
	uint64_t version;
	bool is_replicated = false;
	int r;
	if ((r = clickhouse_ask_number(c, &version, ret_error,
				       "SELECT toUInt64(splitByChar('.', version())[1])")) < 0 ||
	    (r = check_layout(c, endpoint->database, cluster, ret_error)) < 0 ||
	    (cluster &&
	     (r = replicas_check_node(c, url, cluster, &is_replicated, ret_error)) < 0) ||
	    (r = clickhouse_run(c, &(struct statement){create, .lacks_database = true}, NULL,
				ret_error)) < 0 ||
	    ((r = tables_check(c, ret_error)) < 0 && r != -ENOENT))
		return r;
	g_clear_pointer(ret_error, g_free);

	struct about about = {FORMAT, (s->fleet_max_age_ns + NSEC_PER_SEC - 1) / NSEC_PER_SEC,
			      version >= TTL_SINCE_VERSION};
	for (int i = 0; i < N_FLEET_TABLES; i++)
		if ((r = create_table(c, i, endpoint->database, cluster, is_replicated, &about,
				      ret_error)) < 0)
			return r;
	if ((r = write_about(c, &about, ret_error)) < 0)
		return r;
	g_autofree char *age = about.max_age_s ? format_duration(s->fleet_max_age_ns) : NULL;
	log_info("%s has the tables, in the database %s. Slots are kept for %s.", url,
		 endpoint->database, age ?: "ever");
	return 0;
}

static char **list_nodes(const struct settings *s)
{
	char **nodes = s->clickhouse.nodes;
	return g_strdupv(nodes && *nodes ? nodes : (char *[]){s->clickhouse.url, NULL});
}

/* Fails if any node has unreplicated tables in a cluster with replicas. All nodes are checked
 * before any is changed. A new replica would otherwise get empty tables of its own, and answer as
 * if nothing had been sent. */
static int check_replication(char *const nodes[], const struct endpoint *endpoint, char **ret_error)
{
	for (char *const *url = nodes; *url; url++) {
		auto_free(clickhouse) c = clickhouse_new(endpoint, *url);
		if (replicas_lack_replication(c))
			return fail_with(ret_error, ENOTSUP, FLEET_UNREPLICATED_TEXT);
	}
	return 0;
}

int tables_create(const struct settings *s, const struct endpoint *endpoint, char **ret_error)
{
	g_auto(GStrv) nodes = list_nodes(s);
	if (nodes[1] && !s->clickhouse.cluster)
		return fail_with(
			ret_error, EINVAL,
			"Several nodes need fleet.clickhouse.cluster: the name that they have "
			"in ClickHouse's remote_servers.");
	int r = check_replication(nodes, endpoint, ret_error);
	for (char **node = nodes; *node && r == 0; node++)
		r = create_on(*node, s, endpoint, ret_error);
	if (r == 0 && s->clickhouse.cluster)
		r = replicas_check_cluster(endpoint, nodes, s->clickhouse.cluster, ret_error);
	/* This query checks that every shard has the table, even one that is not among `nodes`. */
	auto_free(clickhouse) c = clickhouse_new(endpoint, endpoint->url);
	if (r == 0)
		r = clickhouse_runf(c, NULL, ret_error,
				    "SELECT count() FROM slots WHERE service = ''");
	return r < 0 ? r : tables_expire(s, endpoint, ret_error);
}

/* Drops the expired partitions on one node, by the server's clock and not this host's. Slots are
 * dropped before the stacks that they refer to. */
static int expire_on(const char *url, const struct endpoint *endpoint, char **ret_error)
{
	auto_free(clickhouse) c = clickhouse_new(endpoint, url);
	struct about about;
	int r = read_about(c, &about, ret_error);
	if (r < 0 || about.has_ttl || !about.max_age_s)
		return r;
	g_autoptr(GByteArray) answer = g_byte_array_new();
	r = clickhouse_runf(
		c, answer, ret_error,
		"SELECT DISTINCT table, toUInt32OrZero(partition_id) AS day FROM system.parts "
		"WHERE database = '%s' AND active AND match(table, "
		"'^(slots|shares|extras|stacks|frames)(_local)?$') "
		"AND day < toYYYYMMDD(toDateTime(toUInt32(now()) - %" PRIu64 ", 'UTC')) "
		"ORDER BY match(table, '^(slots|shares)') DESC, day",
		endpoint->database, about.max_age_s);
	for (struct cursor in = cursor_make(answer->data, answer->len);
	     r == 0 && cursor_left(&in);) {
		g_autofree char *table = row_string(&in);
		r = clickhouse_runf(c, NULL, ret_error, "ALTER TABLE %s DROP PARTITION %u", table,
				    cursor_u32(&in));
	}
	return r;
}

int tables_expire(const struct settings *s, const struct endpoint *endpoint, char **ret_error)
{
	g_auto(GStrv) nodes = list_nodes(s);
	int result = 0;
	for (char **node = nodes; *node; node++) {
		g_autofree char *later_error = NULL;
		int r = expire_on(*node, endpoint, result ? &later_error : ret_error);
		result = result ?: r;
	}
	return result;
}

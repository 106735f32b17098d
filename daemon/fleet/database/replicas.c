#include "fleet/database/replicas.h"

#include "base/failure.h"

/* The macros are the ones that ClickHouse's own manual uses. A shard's number would not do in place
 * of {shard}, since it changes with the list of shards. */
char *replicas_engine(const char *database, const char *table)
{
	return g_strdup_printf(
		"ReplicatedReplacingMergeTree('/clickhouse/tables/{shard}/%s/%s', '{replica}')",
		database, table);
}

static int count_further_replicas(struct clickhouse *c, const char *cluster, uint64_t *ret,
				  char **ret_error)
{
	return clickhouse_ask_number(
		c, ret, ret_error,
		"SELECT count() FROM system.clusters WHERE cluster = '%s' AND replica_num > 1",
		cluster);
}

int replicas_check_node(struct clickhouse *c, const char *url, const char *cluster, bool *ret,
			char **ret_error)
{
	uint64_t n_replicas, n_needs_met;
	int r = count_further_replicas(c, cluster, &n_replicas, ret_error);
	if (r < 0)
		return r;
	*ret = n_replicas > 0;
	if (!n_replicas)
		return 0;
	/* The table system.zookeeper exists only where one is configured. */
	r = clickhouse_ask_number(
		c, &n_needs_met, ret_error,
		"SELECT count() FROM (SELECT macro FROM system.macros WHERE macro IN ('shard', "
		"'replica') UNION ALL SELECT name AS macro FROM system.tables "
		"WHERE database = 'system' AND name = 'zookeeper')");
	if (r == 0 && n_needs_met < 3)
		return fail_with(
			ret_error, ENOTSUP,
			"The cluster %s has replicas, but %s cannot replicate tables. Give each "
			"node ZooKeeper or Keeper and the macros {shard} and {replica}, or name "
			"a cluster with one replica a shard.",
			cluster, url);
	return r;
}

/* In a shard with n replicas, each must report n. So the shard's reports must add up to n * n. */
int replicas_check_cluster(const struct endpoint *endpoint, char *const nodes[],
			   const char *cluster, char **ret_error)
{
	auto_free(clickhouse) c = clickhouse_new(endpoint, endpoint->url);
	uint64_t n_replicas, n_wanted, n_known = 0;
	int r = count_further_replicas(c, cluster, &n_replicas, ret_error);
	if (r < 0 || !n_replicas)
		return r;
	r = clickhouse_ask_number(
		c, &n_wanted, ret_error,
		"SELECT sum(n * n) FROM (SELECT count() AS n FROM system.clusters "
		"WHERE cluster = '%s' GROUP BY shard_num)",
		cluster);
	for (char *const *url = nodes; *url && r == 0; url++) {
		auto_free(clickhouse) node = clickhouse_new(endpoint, *url);
		uint64_t n = 0;
		r = clickhouse_ask_number(node, &n, ret_error,
					  "SELECT sum(total_replicas) FROM system.replicas "
					  "WHERE database = '%s' AND table = 'slots_local'",
					  endpoint->database);
		n_known += n;
	}
	if (r == 0 && n_known != n_wanted)
		return fail_with(
			ret_error, EINVAL,
			"The replicas of the tables are not those of the cluster %s. List every "
			"replica in fleet.clickhouse.nodes. Check that the macro {shard} is the "
			"same within each shard and differs between shards; if you change it, "
			"choose another database.",
			cluster);
	return r;
}

bool replicas_lack_replication(struct clickhouse *c)
{
	const char *database = clickhouse_database(c);
	g_autofree char *error = NULL;
	uint64_t n;
	int r = clickhouse_ask_number(c, &n, &error,
				      "SELECT count() FROM system.tables WHERE database = '%s' AND "
				      "name = 'slots_local' AND engine = 'ReplacingMergeTree'",
				      database);
	if (r == 0 && n)
		r = clickhouse_ask_number(
			c, &n, &error,
			"SELECT count() FROM system.clusters WHERE replica_num > 1 AND cluster IN ("
			"SELECT extract(engine_full, '^Distributed..([^\\']+)') FROM system.tables "
			"WHERE database = '%s' AND name = 'slots')",
			database);
	return r == 0 && n;
}

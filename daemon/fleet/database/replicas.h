/* Clusters in which a shard has several replicas. A batch may reach only one of them, and a query
 * asks only one, so answers are right only if the replicas copy each other's rows. */
#pragma once

#include "fleet/database/clickhouse.h"

/* The engine of a table whose replicas do. The caller g_free()s it. */
char *replicas_engine(const char *database, const char *table);

/* Before tables are made on a node: whether the cluster has replicas. If so, fails unless the node
 * can replicate. */
int replicas_check_node(struct clickhouse *c, const char *url, const char *cluster, bool *ret,
			char **ret_error);
/* After they are made on all nodes: fails unless each replica knows the others of its shard. */
int replicas_check_cluster(const struct endpoint *endpoint, char *const nodes[],
			   const char *cluster, char **ret_error);
/* Whether the node's tables are in a cluster with replicas that they are not made for. False if the
 * server does not tell this user. */
bool replicas_lack_replication(struct clickhouse *c);

/* Sets up and checks clusters in which a shard has several replicas. A batch may reach only one
 * replica, and a query asks only one, so answers are right only if the replicas copy each other's
 * rows. */
#pragma once

#include "fleet/database/clickhouse.h"

/* Returns the SQL for the engine of a replicated table. The caller g_free()s it. */
char *replicas_engine(const char *database, const char *table);

/* Call this before creating tables on a node. Sets *ret to whether the cluster has replicas. If it
 * has, fails unless the node can replicate. */
int replicas_check_node(struct clickhouse *c, const char *url, const char *cluster, bool *ret,
			char **ret_error);
/* Call this after creating the tables on all nodes. Fails unless each replica knows the other
 * replicas of its shard. */
int replicas_check_cluster(const struct endpoint *endpoint, char *const nodes[],
			   const char *cluster, char **ret_error);
/* Whether the cluster has replicas although the node's tables are not replicated. Returns false if
 * the server does not tell this user. */
bool replicas_lack_replication(struct clickhouse *c);

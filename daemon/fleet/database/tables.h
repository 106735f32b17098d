/* Creates and checks the fleet's tables in ClickHouse, and expires old rows. docs/fleet.md
 * describes the tables. */
#pragma once

#include "fleet/database/clickhouse.h"
#include "store/fleet/fleet_rows.h"

extern const char *const table_names[N_FLEET_TABLES];

/* Creates whatever is missing on every node, and applies max_age. Only max_age deletes any rows. */
int tables_create(const struct settings *s, const struct endpoint *endpoint, char **ret_error);

/* Fails unless the server has tables that this version can use. */
int tables_check(struct clickhouse *c, char **ret_error);

/* Finds out whether `fleet init` has made the tables for services, `shares` and `extras`. */
int tables_have_shares(struct clickhouse *c, bool *ret, char **ret_error);

/* Drops the days that are past max_age, on nodes whose ClickHouse is too old to do that with a
 * TTL. */
int tables_expire(const struct settings *s, const struct endpoint *endpoint, char **ret_error);

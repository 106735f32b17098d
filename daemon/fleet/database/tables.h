/* The tables in ClickHouse: making them, and expiry. docs/fleet.md describes them. */
#pragma once

#include "fleet/database/clickhouse.h"
#include "store/fleet/fleet_rows.h"

extern const char *const table_names[N_FLEET_TABLES];

/* Creates what is missing on every node, and applies max_age. No row is lost but by that. */
int tables_create(const struct settings *s, const struct endpoint *endpoint, char **ret_error);

/* Fails unless the server has tables that this version can use. */
int tables_check(struct clickhouse *c, char **ret_error);

/* Drops the days that are past max_age, on those nodes that are too old to do it themselves. */
int tables_expire(const struct settings *s, const struct endpoint *endpoint, char **ret_error);

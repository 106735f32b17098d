/* Runs SQL statements on one ClickHouse server, over HTTP or HTTPS.
 *
 * Callers can rely on two error codes: -EHOSTDOWN if the server cannot reach a shard, and -ENOENT
 * if a table or the database does not exist. */
#pragma once

#include "fleet/database/endpoint.h"

struct clickhouse;

/* `url` is the endpoint's own URL, or that of another node. Both arguments must outlive the
 * result. */
struct clickhouse *clickhouse_new(const struct endpoint *endpoint, const char *url);
void clickhouse_free(struct clickhouse *c);
DEFINE_AUTO_FREE(clickhouse)
const char *clickhouse_database(const struct clickhouse *c);

struct statement {
	const char *sql;
	const GByteArray *rows; /* For an INSERT, in RowBinary. */
	const GArray *ids;      /* uint64_t: sent along as the temporary table `ids`. */
	bool has_id_pairs;      /* `ids` has two columns, `stack` and `other`, instead of `id`. */
	bool lacks_database;    /* The statement must work before the database exists. */
	bool reads_slots;       /* It reads the table `slots`, whose rows are wide. */
	bool skips_shards;      /* Shards that are down are left out, without an error. */
};

/* Runs the statement, and appends its answer in RowBinary to `answer` unless that is NULL. If an
 * INSERT succeeds, its rows have reached their shard. If it fails, they may still have. */
int clickhouse_run(struct clickhouse *c, const struct statement *s, GByteArray *answer,
		   char **ret_error);
G_GNUC_PRINTF(4, 5)
int clickhouse_runf(struct clickhouse *c, GByteArray *answer, char **ret_error, const char *format,
		    ...);
/* Runs a statement whose answer is one UInt64, and that needs no database. */
G_GNUC_PRINTF(4, 5)
int clickhouse_ask_number(struct clickhouse *c, uint64_t *ret, char **ret_error, const char *format,
			  ...);

/* Appends an escaped string literal. The names of services and hosts, and labels, must get into SQL
 * only through this. */
void clickhouse_put_literal(GString *sql, const char *bytes);
/* Appends a condition that the column is one of a set of strings, which must not be empty. */
void clickhouse_put_one_of(GString *sql, const char *column, GHashTable *strings);

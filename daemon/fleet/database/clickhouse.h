/* Runs statements on one ClickHouse server, over HTTP or HTTPS.
 *
 * Two failures are told apart: -EHOSTDOWN if the server cannot reach a shard, and -ENOENT if a
 * table or the database is not there. */
#pragma once

#include "fleet/database/endpoint.h"

struct clickhouse;

/* `url` is the access's own, or another node's. Both outlive the result. */
struct clickhouse *clickhouse_new(const struct endpoint *endpoint, const char *url);
void clickhouse_free(struct clickhouse *c);
DEFINE_AUTO_FREE(clickhouse)
const char *clickhouse_database(const struct clickhouse *c);

struct statement {
	const char *sql;
	const GByteArray *rows; /* For an INSERT, in RowBinary. */
	const GArray *ids;      /* uint64_t: the table `ids`, for this statement alone. */
	bool has_id_pairs;      /* Its rows are then two of those: `stack` and `other`. */
	bool lacks_database;    /* It need not exist. */
	bool reads_slots;       /* Their rows are wide. */
	bool skips_shards;      /* Those that are down are left out, silently. */
};

/* Appends the answer, in RowBinary, to `answer` unless that is NULL. An INSERT has reached its
 * shard when this succeeds, and may have if it fails. */
int clickhouse_run(struct clickhouse *c, const struct statement *s, GByteArray *answer,
		   char **ret_error);
G_GNUC_PRINTF(4, 5)
int clickhouse_runf(struct clickhouse *c, GByteArray *answer, char **ret_error, const char *format,
		    ...);
/* Runs a statement whose answer is one UInt64, and that needs no database. */
G_GNUC_PRINTF(4, 5)
int clickhouse_ask_number(struct clickhouse *c, uint64_t *ret, char **ret_error, const char *format,
			  ...);

/* Appends a string literal. This is the only way for a name or a label to get into SQL. */
void clickhouse_put_literal(GString *sql, const char *bytes);

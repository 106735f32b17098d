/* Runs the statements of one query. Once a shard is found to be down, that statement and all later
 * ones skip it, and the answer is partial. */
#pragma once

#include "fleet/database/clickhouse.h"

struct selector {
	struct clickhouse *clickhouse;
	bool has_shares; /* As tables_have_shares() says. */
	bool is_partial;
};

/* These append the answer, in RowBinary. */
int select_statement(struct selector *s, struct statement statement, GByteArray *answer,
		     char **ret_error);
/* For a SELECT that reads `slots` or `shares`. */
int select_slots(struct selector *s, const char *sql, GByteArray *answer, char **ret_error);

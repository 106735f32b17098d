#include "fleet/read/select.h"

int select_statement(struct selector *s, struct statement statement, GByteArray *answer,
		     char **ret_error)
{
	statement.skips_shards = s->is_partial;
	int r = clickhouse_run(s->clickhouse, &statement, answer, ret_error);
	if (r != -EHOSTDOWN || s->is_partial)
		return r;
	g_clear_pointer(ret_error, g_free);
	statement.skips_shards = s->is_partial = true;
	return clickhouse_run(s->clickhouse, &statement, answer, ret_error);
}

int select_slots(struct selector *s, const char *sql, GByteArray *answer, char **ret_error)
{
	return select_statement(s, (struct statement){sql, .reads_slots = true}, answer, ret_error);
}

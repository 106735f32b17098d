/* Writes the rows of the fleet's tables `frames` and `stacks`, and computes the ids by which a
 * slot's row refers to them.
 *
 * An id is a hash of the content, so hosts agree on ids without talking to each other, and
 * ClickHouse can add up equal stacks from all hosts by grouping on the id. A stack's id is chained
 * from the ids of its frames and from how it ends. The tables expire by whole days, so a row is
 * written again for each day on which it is used. */
#pragma once

#include "query/read/source.h"
#include "store/fleet/fleet_rows.h"

struct fleet_ids;

/* Rows are appended to `out` as records (see store/fleet/fleet_rows.h), once for each id and
 * day. */
struct fleet_ids *fleet_ids_new(const struct source *source, struct reply *reply, GByteArray *out);
void fleet_ids_free(struct fleet_ids *d);
DEFINE_AUTO_FREE(fleet_ids)

/* Sets the pack's tables, the host and the day for the stacks that follow. `tables` and `host` are
 * borrowed until the next call. */
void fleet_ids_read_from(struct fleet_ids *d, const struct slot_tables *tables, const char *host,
			 uint32_t day_s);

/* Returns the id of the stack that ends in `node`, and writes its row and its frames' rows if they
 * are new. Sets *lacks_names if the stack has code whose symbol file is missing. */
uint64_t fleet_ids_stack(struct fleet_ids *d, uint32_t node, enum stack_end end, bool *lacks_names);

/* Returns the first 64 bits of the bytes' MD5, but never 0. */
uint64_t fleet_ids_hash(const GByteArray *bytes);
void fleet_ids_put_record(GByteArray *out, enum fleet_table table, uint64_t first, uint64_t second,
			  const GByteArray *row);

/* Writes the rows of the fleet's tables `frames` and `stacks`, and gives the ids that a slot's row
 * refers to them by. An id is a hash of the content, so it is the same on every host. */
#pragma once

#include "query/read/source.h"
#include "store/fleet/fleet_rows.h"

struct fleet_ids;

/* Records are appended to `out`, each once. */
struct fleet_ids *fleet_ids_new(const struct source *source, struct reply *reply, GByteArray *out);
void fleet_ids_free(struct fleet_ids *d);
DEFINE_AUTO_FREE(fleet_ids)

/* Both are borrowed until the next call. */
void fleet_ids_read_from(struct fleet_ids *d, const struct slot_tables *tables, const char *host,
			 uint32_t day_s);

/* Sets *lacks_names if the stack has code whose symbol file is not there. */
uint64_t fleet_ids_stack(struct fleet_ids *d, uint32_t node, enum stack_end end, bool *lacks_names);

uint64_t fleet_ids_hash(const GByteArray *bytes);
void fleet_ids_put_record(GByteArray *out, enum fleet_table table, uint64_t first, uint64_t second,
			  const GByteArray *row);

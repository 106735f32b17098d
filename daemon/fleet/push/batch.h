/* A batch collects rows to insert into ClickHouse. It runs profd-query to make them, so that this
 * process, which has network access, never reads a symbol file. */
#pragma once

#include "fleet/database/clickhouse.h"
#include "fleet/push/labels.h"
#include "store/fleet/fleet_cursor.h"

struct batch;

/* `labels` must outlive the batch. */
struct batch *batch_new(const struct labels *labels);
void batch_free(struct batch *b);
DEFINE_AUTO_FREE(batch)

/* Adds a target's slots from `place` on, up to `last_slot` or until there are enough for a batch,
 * and advances `place`. Returns 1 if it stopped at a slot whose symbol files have not been saved
 * yet. */
int batch_add(struct batch *b, int folder_fd, const char *folder_name, uint64_t last_slot,
	      struct fleet_place *place, char **ret_error);
bool batch_is_full(const struct batch *b);
uint64_t batch_n_slots(const struct batch *b);

/* Inserts the rows and empties the batch. The batch remembers the stacks and frames that were added
 * to it, and never adds them again. After any failure it must therefore be freed. */
int batch_send(struct batch *b, struct clickhouse *c, char **ret_error);

/* Drops the rows for `shares` and `extras`, and returns whether there were any. */
bool batch_drop_shares(struct batch *b);

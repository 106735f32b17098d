/* Rows on their way to ClickHouse. profd-query makes them, so that this process, which has the
 * network, reads no symbol file. */
#pragma once

#include "fleet/database/clickhouse.h"
#include "fleet/push/labels.h"
#include "store/fleet/fleet_cursor.h"

struct batch;

/* `labels` outlive it. */
struct batch *batch_new(const struct labels *labels);
void batch_free(struct batch *b);
DEFINE_AUTO_FREE(batch)

/* Adds a target's slots from its place on, up to `last_slot` or until there are enough, and moves
 * the place on. Returns 1 if it stopped at a slot whose names are yet to be saved. */
int batch_add(struct batch *b, int folder_fd, const char *folder_name, uint64_t last_slot,
	      struct fleet_place *place, char **ret_error);
bool batch_is_full(const struct batch *b);
uint64_t batch_n_slots(const struct batch *b);

/* Empties the batch. It remembers which stacks and frames it has sent, so after any failure it
 * must be freed. */
int batch_send(struct batch *b, struct clickhouse *c, char **ret_error);

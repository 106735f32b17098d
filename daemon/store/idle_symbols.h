/* Knows which of a target's symbol files no slot refers to, without reading the slots. For
 * history.c alone.
 *
 * At startup every symbol file that is not on the list joins it, with the target's next slot
 * number: "no slot from this one on refers to me". Before a slot that does refer to it is written,
 * the file leaves the list on disk. So a lost or damaged list only ever keeps files longer. */
#pragma once

#include "store/slot.h"

struct idle_symbols;

/* An empty list, for a new folder. */
struct idle_symbols *idle_symbols_new(void);
void idle_symbols_free(struct idle_symbols *list);

/* Fills an empty list from the target's folder, and removes temporary files among the symbols. */
void idle_symbols_load(struct idle_symbols *list, int dir_fd, uint64_t next_slot);
/* Takes the slot's objects off the list. If this fails, the slot must not be written. */
int idle_symbols_use(struct idle_symbols *list, int dir_fd, const struct slot_tables *tables);
/* Removes the files that only slots before first_slot refer to, and says whether there were any.
 * Not while the target is recorded: a recording may count on a file that no slot mentions yet. */
bool idle_symbols_sweep(struct idle_symbols *list, int dir_fd, uint64_t first_slot);

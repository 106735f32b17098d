/* Gathers slots from other packs into a new one. Its tables get only what those slots use, so
 * nothing of the slots beside them comes along. */
#pragma once

#include "store/pack/pack.h"
#include "store/ranges.h"

struct pack_builder;

struct pack_builder *pack_builder_new(void);
void pack_builder_free(struct pack_builder *b);
DEFINE_AUTO_FREE(pack_builder)

/* Names the tables of the slots that are added from now on. They are borrowed for that long. */
void pack_builder_read_from(struct pack_builder *b, const struct slot_tables *from);
/* Slots come in order of their numbers. Returns the copy, which the builder owns. */
struct slot *pack_builder_add(struct pack_builder *b, const struct slot *slot);

/* Adds those slots of the pack that are in the range. Fails as pack_slot() does. */
int pack_builder_add_from(struct pack_builder *b, struct pack *pack, struct slot_range range);

/* The new pack's tables. */
struct slot_tables *pack_builder_tables(struct pack_builder *b);
size_t pack_builder_n_slots(const struct pack_builder *b);
/* The memory that it holds, roughly. */
size_t pack_builder_bytes(const struct pack_builder *b);

/* Encodes what was added, which is at least one slot, and starts afresh. */
GBytes *pack_builder_finish(struct pack_builder *b, const struct pack_label *label);

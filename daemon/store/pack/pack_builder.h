/* Builds a new pack from slots of other packs. The new tables get only the entries that the copied
 * slots use, so nothing from the slots that are left out is carried over. */
#pragma once

#include "store/pack/pack.h"
#include "store/ranges.h"

#define PACK_BUILDER_MAX_BYTES (256U << 20)

struct pack_builder;

struct pack_builder *pack_builder_new(void);
void pack_builder_free(struct pack_builder *b);
DEFINE_AUTO_FREE(pack_builder)

/* Sets the tables that the slots passed to pack_builder_add() refer to. They are borrowed for as
 * long as such slots are added. */
void pack_builder_read_from(struct pack_builder *b, const struct slot_tables *from);
/* Copies a slot into the new pack, and returns the copy, which the builder owns. It may be
 * changed until the next is added. Slots must be added in order of their numbers. */
struct slot *pack_builder_add(struct pack_builder *b, const struct slot *slot);

/* Adds those slots of the pack that are in the range. Fails as pack_slot() does, or with -EFBIG if
 * the builder is over its limit before the last. A file's size says little of the memory that it
 * needs, since a standing wait is stored once but takes memory in every slot. */
int pack_builder_add_from(struct pack_builder *b, struct pack *pack, struct slot_range range);
/* Sets that limit, which is PACK_BUILDER_MAX_BYTES at first. */
void pack_builder_limit(struct pack_builder *b, size_t max_bytes);

/* The new pack's tables. */
struct slot_tables *pack_builder_tables(struct pack_builder *b);
size_t pack_builder_n_slots(const struct pack_builder *b);
/* Returns roughly how much memory the builder holds. */
size_t pack_builder_bytes(const struct pack_builder *b);

/* Encodes the slots that were added, of which there must be at least one, and empties the
 * builder. */
GBytes *pack_builder_finish(struct pack_builder *b, const struct pack_label *label);

/* The contents of a pack's sections, for pack.c alone. Each part's encoder and decoder share a
 * file. Decoders ignore bytes after the last field they know: later versions append there. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "store/pack/pack.h"

void pack_put_summaries(GByteArray *out, struct slot *const slots[], size_t n_slots);
/* The caller g_free()s *ret. */
int pack_take_summaries(struct cursor *c, struct slot_summary **ret, size_t *ret_n);

void pack_put_tables(GByteArray *out, const struct slot_tables *t);
int pack_take_tables(struct cursor *c, struct slot_tables **ret);

/* All of a slot but its summary, which the decoder finds already in `s`. */
void pack_put_body(GByteArray *out, struct slot *s);
int pack_take_body(struct cursor *c, const struct slot_tables *t, struct slot *s);

/* A count of things that take at least `min_size` bytes each, so it is safe to allocate for. */
static inline uint32_t pack_take_count(struct cursor *c, size_t min_size)
{
	uint64_t n = cursor_varint(c);
	if (n <= PACK_MAX_ITEMS && n * min_size <= cursor_left(c))
		return (uint32_t)n;
	cursor_fail(c);
	return 0;
}

static inline uint32_t pack_check_below(struct cursor *c, uint64_t value, uint64_t limit)
{
	if (value < limit)
		return (uint32_t)value;
	cursor_fail(c);
	return 0;
}

static inline uint32_t pack_take_index(struct cursor *c, uint32_t n_items)
{
	return pack_check_below(c, cursor_varint(c), n_items);
}

/* A reference is an index into a table that is in order of first use. A first use is then at or
 * just after *fresh, the index after the highest so far, and takes one byte that compresses well.
 */
static inline void pack_put_reference(GByteArray *out, uint64_t index, uint64_t *fresh)
{
	buffer_varint(out, index < *fresh ? index << 1 : (index - *fresh) << 1 | 1);
	*fresh = MAX(*fresh, index + 1);
}

static inline uint32_t pack_take_reference(struct cursor *c, uint32_t n_items, uint64_t *fresh)
{
	uint64_t code = cursor_varint(c);
	uint32_t index = pack_check_below(c, (code >> 1) + (code & 1 ? *fresh : 0), n_items);
	*fresh = MAX(*fresh, (uint64_t)index + 1);
	return index;
}

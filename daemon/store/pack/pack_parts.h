/* The contents of a pack's sections, for the files of the codec alone. Each section's encoder and
 * decoder share a file. An encoder writes the newest version, and a decoder reads every one. */
#pragma once

#include <errno.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "store/pack/pack.h"

#define PACK_VERSION 2
/* Version 1 knew a single language, and had a frame kind and a counter just for it. */
#define PACK_1_LANGUAGE "python"

void pack_put_summaries(GByteArray *out, struct slot *const slots[], size_t n_slots);
/* The caller g_free()s both arrays. *ret_unread is NULL unless it has version 1's counter. */
int pack_take_summaries(struct cursor *c, struct slot_summary **ret, size_t *ret_n,
			uint64_t **ret_unread);

/* Writes nothing if no slot has any. */
void pack_put_values(GByteArray *out, struct slot *const slots[], size_t n_slots);
/* Fills in an entry for each slot. On failure too, the caller frees them. */
int pack_take_values(struct cursor *c, struct slot_values *ret[], size_t n_slots);

void pack_put_tables(GByteArray *out, const struct slot_tables *t);
int pack_take_tables(struct cursor *c, unsigned version, struct slot_tables **ret);

/* What the slots of one block have in common while they are written or read in order. */
struct pack_block {
	unsigned version;
	const struct slot_tables *tables;
	GArray *standing;      /* struct slot_sample: the waits that have filled the slot before. */
	pack_labels_fn *wants; /* For a reader. NULL wants all. */
	void *context;
};

/* A body is all of a slot but its summary and its values. The decoder finds the summary in `s`. */
void pack_put_body(GByteArray *out, struct pack_block *block, struct slot *s);
int pack_take_body(struct cursor *c, struct pack_block *block, struct slot *s);
/* Goes past a slot that is not wanted. */
int pack_skip_body(struct cursor *c, struct pack_block *block);

/* Whether the sample is a wait that fills its slot. */
bool pack_is_standing(const struct slot_sample *sample, const struct slot_summary *slot);
/* These write and read how the slot's standing waits differ from those in `block`, and leave them
 * there. The encoder writes nothing if they are the same. */
void pack_put_standing(GByteArray *out, struct pack_block *block, const struct slot *s);
int pack_take_standing(struct cursor *c, struct pack_block *block);

/* Optional content is a list of parts, each with a tag and a size, so that more can be added within
 * a version. A reader skips a part that it does not know if the tag is even, and refuses the file
 * if it is odd. The list ends with the tag 0, or with the bytes. This writes nothing for empty
 * content, and empties it. */
static inline void pack_put_part(GByteArray *out, unsigned tag, GByteArray *content)
{
	if (!content->len)
		return;
	buffer_varint(out, tag);
	buffer_varint(out, content->len);
	buffer_bytes(out, content->data, content->len);
	g_byte_array_set_size(content, 0);
}

/* Returns the next part's tag, or 0 at the end and for a failed cursor. */
static inline uint64_t pack_take_part(struct cursor *c, struct cursor *ret)
{
	uint64_t tag = cursor_left(c) ? cursor_varint(c) : 0;
	uint64_t size = tag ? cursor_varint(c) : 0;
	const void *content = tag ? cursor_bytes(c, size) : NULL;
	*ret = cursor_make(content, content ? size : 0);
	return content ? tag : 0;
}

static inline int pack_check_unknown_part(uint64_t tag)
{
	return tag % 2 ? -EPROTONOSUPPORT : 0;
}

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

/* The encoders and decoders for the contents of a pack's sections. Only the files in store/pack use
 * this header. Each section's encoder and decoder share a file. An encoder writes the newest
 * version, and a decoder reads every version. */
#pragma once

#include <errno.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "store/pack/pack_sums.h"

#define PACK_VERSION 2
/* Version 1 of the format has a frame kind and a counter for this one language. */
#define PACK_1_LANGUAGE "python"

void pack_put_summaries(GByteArray *out, const struct slot_summary summaries[], size_t n);
/* The caller g_free()s both arrays. *ret_unread has version 1's "_unread" counter for each
 * slot, or is NULL if all are 0. */
int pack_take_summaries(struct cursor *c, struct slot_summary **ret, size_t *ret_n,
			uint64_t **ret_unread);

/* The tables with which both the values and the sums begin. */
struct value_names {
	GPtrArray *strings;
	GArray *series; /* struct sums_series */
};

void value_names_init(struct value_names *n);
void value_names_put(GByteArray *out, const struct value_names *n);
/* The strings point into the cursor's bytes. */
void value_names_take(struct cursor *c, const struct value_names *n);
/* These leave out the event's slot. */
void pack_put_event(GByteArray *out, const struct sums_event *event);
struct sums_event pack_take_event(struct cursor *c, uint32_t n_strings);

/* Encodes the values and events of one slot after another. */
struct values_writer;
struct values_writer *values_writer_new(void);
void values_writer_free(struct values_writer *w);
DEFINE_AUTO_FREE(values_writer)
void values_writer_add(struct values_writer *w, const struct slot_values *v);
size_t values_writer_bytes(const struct values_writer *w);
/* Writes the section, or nothing if no slot has values or events. */
void values_writer_put(GByteArray *out, const struct values_writer *w);

/* Like pack_encode(), but the slots' values have been given to the writer. */
GBytes *pack_encode_with(const struct pack_label *label, const struct slot_tables *tables,
			 struct slot *const slots[], size_t n_slots, const struct values_writer *w);

struct series_reading {
	uint64_t value; /* The latest. */
	size_t bytes;   /* What a value counts for against a slot's limit. */
	bool is_judged, is_wanted;
};

/* Decodes that section a slot at a time, which is cheapest in order. */
struct values_reader {
	struct value_names names;
	/* The slot that was read last: struct sums_value, with only a series and a value, and
	 * struct sums_event, whose time is from the slot's start. */
	GArray *values, *events;

	GBytes *content; /* The strings point into it. */
	uint32_t *string_lengths;
	struct series_reading *series;
	struct cursor first, rest; /* At slot 0, and at the slot `next_index`. */
	size_t next_index;
};

int values_reader_open(GBytes *content, size_t n_slots, struct values_reader **ret);
void values_reader_free(struct values_reader *r);
DEFINE_AUTO_FREE(values_reader)
void values_reader_read(struct values_reader *r, size_t index);
/* Adds the values and events of the slot to *ret, as slot_values_put() does. Those whose labels
 * `wants` rejects are left out. It is NULL, or the same in every call. */
void values_reader_take(struct values_reader *r, size_t index, pack_labels_fn *wants, void *context,
			struct slot_values **ret);

/* Returns sums with no runs, which share the names unless those are NULL. */
struct pack_sums *pack_sums_new(const struct value_names *names);
void pack_put_sums(GByteArray *out, const struct pack_sums *s);
int pack_take_sums(GBytes *content, struct pack_sums **ret);
/* The summer borrows all three. `reader` is NULL if no slot has values. */
struct summer *summer_of_parts(const struct pack_label *label, const struct slot_summary *summaries,
			       struct values_reader *reader);

void pack_put_tables(GByteArray *out, const struct slot_tables *t);
int pack_take_tables(struct cursor *c, unsigned version, struct slot_tables **ret);

/* The state that is carried from slot to slot while one block is written or read. */
struct pack_block {
	unsigned version;
	const struct slot_tables *tables;
	GArray *standing; /* struct slot_sample: the standing waits of the previous slot. */
	/* A reader's filter, from pack_select(). NULL accepts every sample. */
	pack_labels_fn *wants;
	void *context;
};

/* A body is everything in a slot except its summary and its values. The decoder needs s->summary to
 * be filled in already. */
void pack_put_body(GByteArray *out, struct pack_block *block, struct slot *s);
int pack_take_body(struct cursor *c, struct pack_block *block, struct slot *s);
/* Skips a slot that is not wanted, but applies its changes to the standing waits. */
int pack_skip_body(struct cursor *c, struct pack_block *block);

/* Returns whether the sample is a standing wait: one that lasts for the whole of its slot. */
bool pack_is_standing(const struct slot_sample *sample, const struct slot_summary *slot);
/* These write and read the difference between a slot's standing waits and block->standing, and then
 * leave the slot's waits in block->standing. The encoder writes nothing if there is no
 * difference. */
void pack_put_standing(GByteArray *out, struct pack_block *block, const struct slot *s);
int pack_take_standing(struct cursor *c, struct pack_block *block);

/* Optional content is stored as a list of parts, each with a tag and a size, so that more can be
 * added without a new version. A reader skips an unknown part if its tag is even, and refuses the
 * file if the tag is odd. The list ends with the tag 0, or where the bytes end.
 *
 * This function writes `content` as a part, unless it is empty, and then clears `content`. */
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

/* Reads a count of items that take at least `min_size` bytes each. The cursor fails if that many
 * cannot fit in the remaining bytes, so the result is safe to allocate for. */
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

/* A reference is an index into a table whose entries are in order of first use. *fresh is one more
 * than the highest index seen so far. A first use is at or just after *fresh, and is stored as its
 * distance from there, which takes one byte and compresses well. Other indexes are stored as they
 * are. The lowest bit tells the two cases apart. */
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

/* Copies a string of V8, in any of its forms, as a text (v8_code_records.h). A string that was made
 * by joining others is a tree, whose leaves are copied from left to right. */
#pragma once

#include "bpf/runtime/v8/v8_code_records.h"
#include "bpf/runtime/v8/v8_objects.h"

#define V8_STRING_STEPS 64

struct v8_text {
	__u64 size, n_pending;
	struct v8_slice {
		__u64 string;
		__u32 start, length; /* In characters. The length may reach beyond the string. */
	} pending[V8_STRING_STEPS / 2];
	/* The second half is for the verifier, which adds the largest offset to the largest size.
	 */
	__u8 bytes[2 * V8_MAX_TEXT_BYTES + 2];
};

SHARED_INLINE __u32 v8_string_length(__u64 string)
{
	return v8_field(string, V8_STRING_LENGTH - 4) >> 32;
}

SHARED_INLINE bool v8_append_piece(struct v8_text *t, __u64 address, __u64 size, bool is_wide)
{
	__u64 at = bounded_to(t->size, V8_MAX_TEXT_BYTES), room = (V8_MAX_TEXT_BYTES - at) & ~1ULL;
	if (!size || room <= 2)
		return true;
	size = bounded_to(size < room - 2 ? size : room - 2, V8_MAX_TEXT_BYTES);
	t->bytes[at] = size;
	t->bytes[at + 1] = (size | is_wide * V8_PIECE_IS_WIDE) >> 8;
	t->size += 2 + size;
	return bpf_probe_read_user(t->bytes + at + 2, size, (void *)address) == 0;
}

/* Copies the last pending string, or replaces it by those that it is made of. Returns whether it
 * could. */
__noinline int v8_take_string(struct v8_text *t)
{
	if (!t)
		return false;
	struct v8_slice *slice = &bounded_at(t->pending, t->n_pending - 1);
	__u64 string = slice->string;
	__u32 type = v8_instance_type(string), length = v8_string_length(string);
	if (type >= V8_N_STRING_TYPES || slice->start > length)
		return false;
	if (slice->length > length - slice->start)
		slice->length = length - slice->start;
	__u32 form = type & V8_STRING_FORM, is_wide = !(type & V8_STRING_IS_NARROW);
	if (form == V8_STRING_FLAT ||
	    (form == V8_STRING_EXTERNAL && !(type & V8_STRING_IS_UNCACHED))) {
		__u64 first = form == V8_STRING_FLAT ? string - 1 + V8_STRING_FIRST
						     : v8_field(string, V8_STRING_SECOND);
		t->n_pending--;
		return v8_append_piece(t, first + ((__u64)slice->start << is_wide),
				       (__u64)slice->length << is_wide, is_wide);
	}
	if (form == V8_STRING_JOINED) {
		/* V8 flattens a string before it takes a slice of it. */
		if (slice->start || t->n_pending >= V8_STRING_STEPS / 2)
			return false;
		slice->string = v8_field(string, V8_STRING_SECOND);
		slice = &bounded_at(t->pending, t->n_pending++);
		slice->start = 0;
		slice->length = length;
	} else if (form == V8_STRING_SLICED) {
		slice->start += v8_field(string, V8_STRING_SECOND) >> 32;
	} else if (form != V8_STRING_THIN) {
		return false;
	}
	slice->string = v8_field(string, V8_STRING_FIRST);
	return true;
}

/* Leaves the string in t->bytes and its size in t->size. Returns false if it is none, or cannot be
 * read. A string that is too long, or has too many pieces, is cut. */
SHARED_INLINE bool v8_copy_string(struct v8_text *t, __u64 string)
{
	t->size = 0;
	t->n_pending = 1;
	t->pending[0] = (struct v8_slice){string, 0, -1U};
	for (int i = 0; i < V8_STRING_STEPS; i++) {
		if (!v8_take_string(t))
			return false;
		if (!t->n_pending)
			return true;
	}
	return t->size;
}

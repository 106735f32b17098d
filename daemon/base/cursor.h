/* Reads bytes that may be damaged or hostile. A cursor that has failed stays failed and yields
 * zeros, so a decoder checks once, before it acts on what it read. Integers are little-endian. */
#pragma once

#include <endian.h>
#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct cursor cursor_make(const void *data, size_t size)
{
	const uint8_t *at = data;
	return (struct cursor){.at = at, .end = size ? at + size : at};
}

/* The cursor borrows the bytes. */
static inline struct cursor cursor_of_bytes(GBytes *bytes)
{
	return cursor_make(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static inline bool cursor_failed(const struct cursor *c)
{
	return c->failed;
}

static inline size_t cursor_left(const struct cursor *c)
{
	return (size_t)(c->end - c->at);
}

static inline void cursor_fail(struct cursor *c)
{
	c->at = c->end;
	c->failed = true;
}

/* Consumes `size` bytes and returns a pointer to them in the input, or NULL on failure. */
static inline const void *cursor_bytes(struct cursor *c, uint64_t size)
{
	if (c->failed || size > cursor_left(c)) {
		cursor_fail(c);
		return NULL;
	}
	const uint8_t *bytes = c->at;
	if (size)
		c->at += size;
	return bytes;
}

/* Reads an unsigned integer of `size` bytes, from 1 to 8. */
static inline uint64_t cursor_uint(struct cursor *c, size_t size)
{
	uint64_t value = 0;
	const void *bytes = cursor_bytes(c, size);
	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	return (uint8_t)cursor_uint(c, 1);
}

static inline uint16_t cursor_u16(struct cursor *c)
{
	return (uint16_t)cursor_uint(c, 2);
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	return (uint32_t)cursor_uint(c, 4);
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	return cursor_uint(c, 8);
}

/* Reads an unsigned LEB128 integer. */
static inline uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && c->at < c->end; shift += 7) {
		uint8_t byte = *c->at++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cursor_fail(c);
	return 0;
}

/* Reads a signed integer that was zigzag-encoded into a varint. */
static inline int64_t cursor_svarint(struct cursor *c)
{
	uint64_t value = cursor_varint(c);
	return (int64_t)((value >> 1) ^ -(value & 1));
}

/* Consumes a NUL-terminated string and returns a pointer to it in the input, or "" on failure. */
static inline const char *cursor_string(struct cursor *c)
{
	const uint8_t *nul = cursor_left(c) ? memchr(c->at, 0, cursor_left(c)) : NULL;
	if (!nul) {
		cursor_fail(c);
		return "";
	}
	const char *string = (const char *)c->at;
	c->at = nul + 1;
	return string;
}

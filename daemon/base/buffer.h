/* Appends integers and strings to a GByteArray, in the encodings that base/cursor.h reads. */
#pragma once

#include <endian.h>
#include <glib.h>
#include <stdint.h>
#include <string.h>

static inline void buffer_bytes(GByteArray *b, const void *data, size_t size)
{
	g_byte_array_append(b, data, (guint)size);
}

/* Appends a little-endian unsigned integer of `size` bytes, from 1 to 8. */
static inline void buffer_uint(GByteArray *b, uint64_t value, size_t size)
{
	value = htole64(value);
	buffer_bytes(b, &value, size);
}

static inline void buffer_varint(GByteArray *b, uint64_t value)
{
	uint8_t bytes[10];
	size_t n = 0;
	for (; value >= 0x80; value >>= 7)
		bytes[n++] = (uint8_t)(value | 0x80);
	bytes[n++] = (uint8_t)value;
	buffer_bytes(b, bytes, n);
}

static inline void buffer_svarint(GByteArray *b, int64_t value)
{
	buffer_varint(b, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}

static inline void buffer_string(GByteArray *b, const char *string)
{
	buffer_bytes(b, string, strlen(string) + 1);
}

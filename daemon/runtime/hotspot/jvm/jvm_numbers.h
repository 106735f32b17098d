/* HotSpot's compressed numbers, which are in its tables of lines and of fields. */
#pragma once

#include "base/cursor.h"

#define JVM_MAX_NUMBER_BYTES 5
#define JVM_LEAST_CONTINUED_BYTE 192

/* `bias` is what has been added to each byte: 1 from Java 20, and 0 before. */
static inline uint32_t jvm_take_number(struct cursor *c, uint8_t bias)
{
	uint32_t value = 0;
	for (unsigned i = 0; i < JVM_MAX_NUMBER_BYTES; i++) {
		uint32_t byte = cursor_u8(c);
		value += (byte - bias) << 6 * i;
		if (byte < JVM_LEAST_CONTINUED_BYTE)
			break;
	}
	return value;
}

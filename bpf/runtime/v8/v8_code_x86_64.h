/* Recognizes the jumps with which Maglev's code leaves when a check fails. */
#pragma once

#include "bpf/shared/bounds.h"

#define V8_JUMP_BYTES 6

/* If a conditional jump with a 32-bit distance begins at `bytes`, returns that distance, counted
 * from its first byte. Otherwise returns 0. */
SHARED_INLINE __s64 v8_conditional_jump(const __u8 *bytes)
{
	if (bytes[0] != 0x0f || (bytes[1] & 0xf0) != 0x80)
		return 0;
	__s32 distance;
	__builtin_memcpy(&distance, bytes + 2, sizeof(distance));
	return (__s64)distance + V8_JUMP_BYTES;
}

/* memmem() is slow for short patterns that are made of common opcodes: each search took a tenth of
 * the time for a large table. memchr() for the pattern's rarest byte is much faster. */
#include "elf/unwind/patterns.h"

#include <string.h>

#define N_SAMPLED_BYTES 4096

/* Returns the index of the pattern's byte that is rarest in a sample of the code. */
static size_t find_rarest(const uint8_t *code, size_t n_code, const uint8_t *bytes, size_t size)
{
	unsigned counts[256] = {0};
	for (size_t at = 0, step = n_code / N_SAMPLED_BYTES | 1; at < n_code; at += step)
		counts[code[at]]++;
	size_t rarest = 0;
	for (size_t i = 1; i < size; i++)
		if (counts[bytes[i]] < counts[bytes[rarest]])
			rarest = i;
	return rarest;
}

GArray *patterns_find(const struct segments *segments, const char *bytes, size_t size)
{
	GArray *found = g_array_new(false, false, sizeof(uint64_t));
	for (size_t i = 0; i < segments->n_segments; i++) {
		const struct segment *s = &segments->list[i];
		if (!s->executable || s->size < size)
			continue;
		const uint8_t *code = segments->file + s->offset;
		size_t rare = find_rarest(code, s->size, (const uint8_t *)bytes, size);
		const uint8_t *end = code + s->size - size + rare + 1;
		for (const uint8_t *at = code + rare; (at = memchr(at, bytes[rare], end - at));
		     at++)
			if (memcmp(at - rare, bytes, size) == 0)
				g_array_append_vals(
					found, &(uint64_t){s->address + (at - rare - code)}, 1);
	}
	return found;
}

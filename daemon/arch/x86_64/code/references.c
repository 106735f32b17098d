#include "arch/references.h"

#include "arch/instruction.h"
#include "elf/file/segments.h"
#include "elf/unwind/functions.h"

/* The instructions that are looked for end in four bytes, which hold either the address or its
 * distance from their end. Searching for those is much faster than decoding. */
static bool may_refer(const struct segments *segments, const struct unwind_function *f,
		      uint64_t address)
{
	struct cursor c = segments_at(segments, f->start);
	size_t size = MIN(cursor_left(&c), f->end - f->start);
	for (size_t end = sizeof(uint32_t); end <= size; end++) {
		uint32_t value;
		memcpy(&value, c.at + end - sizeof(value), sizeof(value));
		if (value == (uint32_t)address || value == (uint32_t)(address - f->start - end))
			return true;
	}
	return false;
}

static bool refers(const struct segments *segments, const struct unwind_function *f,
		   uint64_t address)
{
	struct instruction i;
	for (uint64_t at = f->start; instruction_decode(segments, at, f->end, &i); at += i.length)
		if (i.pointer == address)
			return true;
	return false;
}

GArray *references_find(const struct segments *segments, const GArray *functions, uint64_t address)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(struct unwind_function));
	for (guint n = 0; n < functions->len; n++) {
		const struct unwind_function *f =
			&g_array_index(functions, struct unwind_function, n);
		if (may_refer(segments, f, address) && refers(segments, f, address))
			g_array_append_val(found, *f);
	}
	return found;
}

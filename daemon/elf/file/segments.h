/* Reads an ELF object's bytes by virtual address, as they would lie in memory. This uses only the
 * program headers, so it works on a file without section headers. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/cursor.h"

/* Further loadable segments are ignored. Linkers make fewer than ten. */
#define SEGMENTS_MAX 64

/* The part of a loadable segment that the file holds. */
struct segment {
	uint64_t address, offset, size;
	bool executable, writable;
};

struct segments {
	Elf *elf;
	const uint8_t *file;
	uint64_t entry;
	size_t n_segments;
	struct segment list[SEGMENTS_MAX]; /* Sorted by address, and disjoint. */
};

/* `segments` borrows `elf`. Returns -ENOEXEC unless the object is for this processor. */
int segments_init(struct segments *segments, Elf *elf);

/* Returns the segment that holds `address`, or NULL. */
static inline const struct segment *segments_find(const struct segments *segments, uint64_t address)
{
	for (size_t i = 0; i < segments->n_segments; i++)
		if (address - segments->list[i].address < segments->list[i].size)
			return &segments->list[i];
	return NULL;
}

/* Returns where the byte at `address` is in the file, or 0 if no segment holds it. */
uint64_t segments_offset(const struct segments *segments, uint64_t address);

/* Returns the bytes from `address` to the end of its segment, or a failed cursor if there are
 * none. */
static inline struct cursor segments_at(const struct segments *segments, uint64_t address)
{
	const struct segment *segment = segments_find(segments, address);
	if (!segment)
		return (struct cursor){.failed = true};
	uint64_t skipped = address - segment->address;
	return cursor_make(segments->file + segment->offset + skipped, segment->size - skipped);
}

/* Returns the first section of that name that has contents, or NULL. Its header goes in *ret. */
Elf_Scn *segments_section(Elf *elf, const char *name, GElf_Shdr *ret);
/* Finds the first program header of that type. Returns false if there is none. */
bool segments_program_header(Elf *elf, uint32_t type, GElf_Phdr *ret);

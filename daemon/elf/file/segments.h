/* An ELF object as it lies in memory: its bytes by address. Nothing here needs section headers. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/cursor.h"

/* Linkers make fewer than ten. */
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
	struct segment list[SEGMENTS_MAX]; /* Rising and disjoint. */
};

/* The image borrows `elf`. -ENOEXEC unless it is for this processor. */
int segments_init(struct segments *segments, Elf *elf);
/* The segment that holds `address`, or NULL. */
const struct segment *segments_find(const struct segments *segments, uint64_t address);
/* Returns where the byte at `address` is in the file, or 0 if no segment holds it. */
uint64_t segments_offset(const struct segments *segments, uint64_t address);
/* The bytes from `address` to the end of its segment; a failed cursor if there are none. */
struct cursor segments_at(const struct segments *segments, uint64_t address);
/* The first section of that name that has contents, or NULL. */
Elf_Scn *segments_section(Elf *elf, const char *name, GElf_Shdr *ret);
/* The first program header of that type. */
bool segments_program_header(Elf *elf, uint32_t type, GElf_Phdr *ret);

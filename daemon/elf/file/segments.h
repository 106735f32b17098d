/* An ELF object as it lies in memory: its bytes by address. Nothing here needs section headers. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/cursor.h"

/* Linkers make fewer than ten. */
#define IMAGE_MAX_SEGMENTS 64

/* The part of a loadable segment that the file holds. */
struct image_segment {
	uint64_t address, offset, size;
	bool executable, writable;
};

struct image {
	Elf *elf;
	const uint8_t *file;
	uint64_t entry;
	size_t n_segments;
	struct image_segment segments[IMAGE_MAX_SEGMENTS]; /* Rising and disjoint. */
};

/* The image borrows `elf`. -ENOEXEC unless it is for x86-64. */
int image_init(struct image *image, Elf *elf);
/* The segment that holds `address`, or NULL. */
const struct image_segment *image_segment(const struct image *image, uint64_t address);
/* The bytes from `address` to the end of its segment; a failed cursor if there are none. */
struct cursor image_at(const struct image *image, uint64_t address);
/* The first section of that name that has contents, or NULL. */
Elf_Scn *image_section(Elf *elf, const char *name, GElf_Shdr *ret);
/* The first program header of that type. */
bool image_program_header(Elf *elf, uint32_t type, GElf_Phdr *ret);

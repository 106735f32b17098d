/* Small questions about an ELF file as a whole. None of them fails: a part that is damaged counts
 * as absent. */
#pragma once

#include <gelf.h>

#include "store/symbols/symbols_format.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* NULL unless it is an ELF file. */
Elf *elf_file_open(int fd);
Elf *elf_file_open_memory(void *data, size_t size);

/* The section of that name, if it has contents in this file. */
Elf_Scn *elf_file_section(Elf *elf, const char *name);
/* The contents of a loaded segment from an address on: `size` bytes, or with SIZE_MAX all. */
Elf_Data *elf_file_data_at(Elf *elf, uint64_t address, size_t size, Elf_Type type);

void elf_file_segments(Elf *elf, struct symbols_head *head);
void elf_file_links(Elf *elf, struct symbols_links *ret);
/* What .note.package names, as the package of struct symbols_info; or NULL. The caller g_free()s
 * it. */
char *elf_file_package(Elf *elf);
/* The ELF file that .gnu_debugdata holds (MiniDebugInfo), or NULL. */
GByteArray *elf_file_mini_debug(Elf *elf);

/* Whether libelf inflates zstd depends on its version and its build. This does it for the sections
 * whose names have that prefix, and leaves them as plain ones, which any libelf takes as they are.
 * They can be read for as long as the caller keeps the result. */
GPtrArray *elf_file_inflate_zstd(Elf *elf, const char *prefix);

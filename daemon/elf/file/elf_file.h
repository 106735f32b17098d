/* Opens an ELF file and reads facts about it as a whole, such as its build id and its links to
 * debug files. These functions report no errors: a damaged part is treated as absent. */
#pragma once

#include <gelf.h>

#include "store/symbols/symbols_format.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* These return NULL unless the input is an ELF file. */
Elf *elf_file_open(int fd);
Elf *elf_file_open_memory(void *data, size_t size);

/* Returns the section of that name, or NULL if it is missing or has no contents in this file. */
Elf_Scn *elf_file_section(Elf *elf, const char *name);
/* Returns up to `size` bytes of a loadable segment, starting at `address`. With SIZE_MAX it returns
 * the rest of the segment. Returns NULL if no segment holds the address. */
Elf_Data *elf_file_data_at(Elf *elf, uint64_t address, size_t size, Elf_Type type);

void elf_file_segments(Elf *elf, struct symbols_head *head);
void elf_file_links(Elf *elf, struct symbols_links *ret);
/* Returns the package that .note.package names, in the form that struct symbols_info uses, or NULL.
 * The caller g_free()s it. */
char *elf_file_package(Elf *elf);
/* Returns the decompressed ELF file that .gnu_debugdata holds (MiniDebugInfo), or NULL. */
GByteArray *elf_file_mini_debug(Elf *elf);

/* Makes libelf and libdw see these bytes as the section's content. They are borrowed. */
bool elf_file_replace_section(Elf_Scn *section, const void *bytes, size_t size);
/* Returns the content of a section, which may be NULL, after decompressing it if it has zlib's
 * format. */
struct cursor elf_file_inflated(Elf_Scn *section);

/* Decompresses the zstd-compressed sections whose names start with `prefix`, and makes them look
 * like uncompressed sections to libelf. This is needed because libelf's own support for zstd
 * depends on its version and build. The result owns the decompressed bytes, so the caller must keep
 * it for as long as the sections are read. */
GPtrArray *elf_file_inflate_zstd(Elf *elf, const char *prefix);

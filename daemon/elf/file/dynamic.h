/* The tables that the dynamic linker uses, found as it finds them: through the program headers. So
 * they are there even in a file whose section headers were stripped. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* Each is NULL if the file has none. They live as long as the Elf. */
struct dynamic {
	Elf_Data *symbols, *strings;
	Elf_Data *plt_relocations;
};

struct dynamic dynamic_read(Elf *elf);

/* The string at an offset in a string table, or "". */
const char *dynamic_string(const Elf_Data *strings, size_t offset);

/* Finds the tables that the dynamic linker uses. Like the linker, it goes through the program
 * headers, so it works even on a file whose section headers were stripped. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* A table is NULL if the file lacks it. The tables live as long as the Elf. */
struct dynamic {
	Elf_Data *symbols, *strings;
	Elf_Data *plt_relocations;
};

struct dynamic dynamic_read(Elf *elf);

/* Finds the symbols that the file exports under `n` names. One that it lacks gets zeros. */
void dynamic_find(const struct dynamic *dynamic, const char *const names[], size_t n,
		  GElf_Sym ret[]);

/* Returns the string at an offset in a string table, or "" if there is none. */
const char *dynamic_string(const Elf_Data *strings, size_t offset);

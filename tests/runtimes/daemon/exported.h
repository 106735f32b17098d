/* Looks up a symbol that a file exports, for the examiners here. */
#pragma once

#include "elf/file/dynamic.h"
#include "elf/file/segments.h"

static inline bool find_exported(const struct dynamic *dynamic, const char *name, GElf_Sym *ret)
{
	for (int i = 0; gelf_getsym(dynamic->symbols, i, ret); i++)
		if (ret->st_shndx != SHN_UNDEF &&
		    strcmp(dynamic_string(dynamic->strings, ret->st_name), name) == 0)
			return true;
	return false;
}

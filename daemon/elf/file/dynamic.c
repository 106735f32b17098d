#include "elf/file/dynamic.h"

#include "elf/file/elf_file.h"
#include "elf/file/segments.h"

static Elf_Data *find_entries(Elf *elf)
{
	GElf_Phdr segment;
	if (!segments_program_header(elf, PT_DYNAMIC, &segment))
		return NULL;
	return elf_file_data_at(elf, segment.p_vaddr, segment.p_filesz, ELF_T_DYN);
}

static uint64_t value_of(Elf_Data *entries, int64_t tag)
{
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

static Elf_Data *table_of(Elf *elf, Elf_Data *entries, int64_t tag, size_t size, Elf_Type type)
{
	uint64_t address = value_of(entries, tag);
	return address && size ? elf_file_data_at(elf, address, size, type) : NULL;
}

/* Returns the number of dynamic symbols, given the DT_GNU_HASH table. The number is not stored
 * anywhere, but the last symbol is the one that ends the last hash chain. */
static size_t count_by_gnu_hash(Elf *elf, struct cursor *c)
{
	uint32_t n_buckets = cursor_u32(c), first_hashed = cursor_u32(c), n_bloom = cursor_u32(c);
	cursor_u32(c);
	cursor_bytes(c, n_bloom * gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT));
	size_t last = 0;
	for (uint32_t i = 0; i < n_buckets && !cursor_failed(c); i++) {
		uint32_t first_of_chain = cursor_u32(c);
		last = MAX(last, first_of_chain);
	}
	if (last < first_hashed)
		return first_hashed;
	cursor_bytes(c, (last - first_hashed) * sizeof(uint32_t));
	while (!(cursor_u32(c) & 1) && !cursor_failed(c))
		last++;
	return last + 1;
}

static size_t count_symbols(Elf *elf, Elf_Data *entries)
{
	Elf_Data *hash = table_of(elf, entries, DT_HASH, SIZE_MAX, ELF_T_BYTE);
	if (hash) {
		struct cursor c = cursor_make(hash->d_buf, hash->d_size);
		cursor_u32(&c);
		return cursor_u32(&c);
	}
	hash = table_of(elf, entries, DT_GNU_HASH, SIZE_MAX, ELF_T_BYTE);
	if (!hash)
		return 0;
	struct cursor c = cursor_make(hash->d_buf, hash->d_size);
	return count_by_gnu_hash(elf, &c);
}

struct dynamic dynamic_read(Elf *elf)
{
	Elf_Data *entries = find_entries(elf);
	size_t symbol_bytes = gelf_fsize(elf, ELF_T_SYM, count_symbols(elf, entries), EV_CURRENT);
	size_t plt_bytes =
		value_of(entries, DT_PLTREL) == DT_RELA ? value_of(entries, DT_PLTRELSZ) : 0;
	return (struct dynamic){
		.symbols = table_of(elf, entries, DT_SYMTAB, symbol_bytes, ELF_T_SYM),
		.strings =
			table_of(elf, entries, DT_STRTAB, value_of(entries, DT_STRSZ), ELF_T_BYTE),
		.plt_relocations = table_of(elf, entries, DT_JMPREL, plt_bytes, ELF_T_RELA),
	};
}

const char *dynamic_string(const Elf_Data *strings, size_t offset)
{
	if (!strings || !strings->d_buf)
		return "";
	struct cursor c = cursor_make(strings->d_buf, strings->d_size);
	cursor_bytes(&c, offset);
	return cursor_string(&c);
}

void dynamic_find(const struct dynamic *dynamic, const char *const names[], size_t n,
		  GElf_Sym ret[])
{
	memset(ret, 0, n * sizeof(*ret));
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(dynamic->symbols, i, &symbol); i++) {
		const char *name = dynamic_string(dynamic->strings, symbol.st_name);
		for (size_t k = 0; k < n && symbol.st_shndx != SHN_UNDEF; k++)
			if (*name == *names[k] && strcmp(name, names[k]) == 0)
				ret[k] = symbol;
	}
}

#include "elf/names/symtab.h"

#include "elf/file/dynamic.h"
#include "elf/file/elf_file.h"

struct symtab {
	struct builder *builder;
	GArray *symbols; /* Sorted by address, with the preferred name first at each address. */
	bool is_full;
};

/* Returns the end of the executable section or segment that holds a symbol, or 0 if there is
 * none. */
static uint64_t code_limit(Elf *elf, const GElf_Sym *sym)
{
	if (sym->st_shndx == SHN_UNDEF || sym->st_shndx == SHN_ABS)
		return 0;
	GElf_Shdr section;
	if (gelf_getshdr(elf_getscn(elf, sym->st_shndx), &section)) {
		bool inside = sym->st_value - section.sh_addr < section.sh_size;
		return inside && (section.sh_flags & SHF_EXECINSTR)
			       ? section.sh_addr + section.sh_size
			       : 0;
	}
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    sym->st_value - segment.p_vaddr < segment.p_memsz)
			return segment.p_vaddr + segment.p_memsz;
	return 0;
}

static bool is_function(int type, const char *name)
{
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return *name;
	/* Assembly often leaves the type out. Assemblers mark their own labels with '.' or '$'. */
	return type == STT_NOTYPE && *name && *name != '.' && *name != '$';
}

/* Removes the version from a name such as "memcpy@@GLIBC_2.14". Go's names can have an '@' of their
 * own, with a '/' after it, and those are kept whole. */
static const char *without_version(struct builder *b, const char *name)
{
	const char *at = strchr(name, '@');
	if (!at || at == name || strchr(at, '/'))
		return builder_string(b, name);
	g_autofree char *bare = g_strndup(name, (size_t)(at - name));
	return builder_string(b, bare);
}

static void read_table(struct symtab *t, Elf *elf, Elf_Data *symbols, const Elf_Data *strings)
{
	uint32_t source_file = 1;
	GElf_Sym sym;
	for (int i = 0; gelf_getsym(symbols, i, &sym); i++) {
		const char *name = dynamic_string(strings, sym.st_name);
		struct symbol symbol = {
			.address = sym.st_value,
			.size = sym.st_size,
			.type = GELF_ST_TYPE(sym.st_info),
			.binding = GELF_ST_BIND(sym.st_info),
		};
		source_file += symbol.type == STT_FILE;
		symbol.limit = is_function(symbol.type, name) ? code_limit(elf, &sym) : 0;
		if (symbol.limit == 0)
			continue;
		symbol.name = without_version(t->builder, name);
		symbol.is_versioned = name[strlen(symbol.name)] == '@';
		symbol.source_file = symbol.binding == STB_LOCAL ? source_file : 0;
		g_array_append_val(t->symbols, symbol);
	}
}

static void read_full_table(struct symtab *t, Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		unsigned n_before = t->symbols->len;
		read_table(t, elf, elf_getdata(section, NULL),
			   elf_getdata(elf_getscn(elf, header.sh_link), NULL));
		t->is_full |= t->symbols->len > n_before;
		return;
	}
}

static size_t count_underscores(const char *name)
{
	/* Prefer "__vdso_" names. The vDSO's plain aliases would look like libc's functions calling
	 * themselves. */
	return g_str_has_prefix(name, "__vdso_") ? 0 : 1 + strspn(name, "_");
}

/* Sorts by address. Among aliases, the name that a programmer would have called comes first.
 * `faults` lists the criteria in order of importance, and the lower value wins. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	const size_t faults[][2] = {
		{a->size == 0, b->size == 0},
		{a->type == STT_NOTYPE, b->type == STT_NOTYPE},
		/* The code at an indirect function's address is only its resolver. */
		{a->type == STT_GNU_IFUNC, b->type == STT_GNU_IFUNC},
		{a->binding == STB_LOCAL, b->binding == STB_LOCAL},
		{count_underscores(a->name), count_underscores(b->name)},
		{a->binding == STB_WEAK, b->binding == STB_WEAK},
		{strlen(a->name), strlen(b->name)},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
		if (faults[i][0] != faults[i][1])
			return faults[i][0] < faults[i][1] ? -1 : 1;
	return strcmp(a->name, b->name);
}

struct symtab *symtab_read(Elf *elf, struct builder *b)
{
	struct symtab *t = g_new0(struct symtab, 1);
	t->builder = b;
	t->symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));

	read_full_table(t, elf);
	struct dynamic dynamic = dynamic_read(elf);
	read_table(t, elf, dynamic.symbols, dynamic.strings);
	g_autoptr(GByteArray) mini_bytes = elf_file_mini_debug(elf);
	if (mini_bytes) {
		g_autoptr(Elf) mini = elf_file_open_memory(mini_bytes->data, mini_bytes->len);
		read_full_table(t, mini);
	}
	g_array_sort(t->symbols, compare_symbols);
	return t;
}

void symtab_free(struct symtab *t)
{
	if (!t)
		return;
	g_array_unref(t->symbols);
	g_free(t);
}

bool symtab_is_full(const struct symtab *t)
{
	return t->is_full;
}

const GArray *symtab_symbols(const struct symtab *t)
{
	return t->symbols;
}

static const struct symbol *symbol_at(const struct symtab *t, size_t index)
{
	return &g_array_index(t->symbols, struct symbol, index);
}

/* Returns the index of the first item at or after `address`. Each item must begin with its address,
 * as a uint64_t. */
static size_t first_from(GArray *sorted, uint64_t address)
{
	size_t low = 0, high = sorted->len, item_size = g_array_get_element_size(sorted);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (*(const uint64_t *)(sorted->data + middle * item_size) < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const char *symtab_name_at(const struct symtab *t, uint64_t address)
{
	size_t i = first_from(t->symbols, address);
	if (i == t->symbols->len || symbol_at(t, i)->address != address)
		return NULL;
	return symbol_at(t, i)->type == STT_NOTYPE ? NULL : symbol_at(t, i)->name;
}

const char *symtab_ifunc_at(const struct symtab *t, uint64_t address)
{
	size_t i = first_from(t->symbols, address);
	for (; i < t->symbols->len && symbol_at(t, i)->address == address; i++)
		if (symbol_at(t, i)->type == STT_GNU_IFUNC)
			return symbol_at(t, i)->name;
	return NULL;
}

static uint64_t end_of_label(const struct symtab *t, const struct symbol *label, GArray *boundaries)
{
	uint64_t end = label->limit;
	size_t next = first_from(t->symbols, label->address + 1);
	if (next < t->symbols->len)
		end = MIN(end, symbol_at(t, next)->address);
	next = first_from(boundaries, label->address + 1);
	if (next < boundaries->len)
		end = MIN(end, g_array_index(boundaries, uint64_t, next));
	return end;
}

static unsigned hash_symbol(const void *key)
{
	const struct symbol *symbol = key;
	return g_direct_hash(symbol->name) + symbol->source_file * 0x9e3779b1u;
}

static int is_same_symbol(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	return a->name == b->name && a->source_file == b->source_file;
}

/* Compilers move a function's unlikely paths into "NAME.cold" or "NAME.cold.N". For such a part,
 * returns the symbol of the function that it belongs to, if there is one. Otherwise returns
 * `part`. */
static const struct symbol *whole_of(const struct symtab *t, const struct symbol *part,
				     GHashTable *by_name)
{
	const char *suffix = g_strrstr(part->name, ".cold");
	if (!suffix || suffix[5 + strspn(suffix + 5, ".0123456789")] != '\0')
		return part;
	g_autofree char *name = g_strndup(part->name, (size_t)(suffix - part->name));
	struct symbol key = {.name = builder_string(t->builder, name),
			     .source_file = part->source_file};
	const struct symbol *whole = g_hash_table_lookup(by_name, &key);
	if (!whole) {
		key.source_file = 0;
		whole = g_hash_table_lookup(by_name, &key);
	}
	return whole ? symbol_at(t, first_from(t->symbols, whole->address)) : part;
}

void symtab_add_functions(const struct symtab *t, struct builder *b)
{
	g_autoptr(GArray) boundaries = builder_boundaries(b);
	g_autoptr(GHashTable) by_name = g_hash_table_new(hash_symbol, is_same_symbol);
	for (size_t i = 0; i < t->symbols->len; i++)
		g_hash_table_add(by_name, (void *)symbol_at(t, i));

	for (size_t i = 0; i < t->symbols->len; i++) {
		const struct symbol *symbol = symbol_at(t, i);
		uint64_t start = symbol->address;
		if (i > 0 && symbol_at(t, i - 1)->address == start)
			continue;
		if (symbol->size == 0) {
			builder_add_plain(b, SOURCE_LABEL, symbol->name, start,
					  end_of_label(t, symbol, boundaries));
			continue;
		}
		const struct symbol *whole = whole_of(t, symbol, by_name);
		struct builder_function function = {.name = whole->name};
		builder_add_range(b, SOURCE_SYMBOL,
				  builder_add_function(b, whole->address, &function), start,
				  start + MIN(symbol->size, symbol->limit - start));
	}
}

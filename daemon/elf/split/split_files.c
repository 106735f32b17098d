/* A package's index is laid out in section 7.3.5.3 of the DWARF 5 standard. Version 2, which goes
 * with DWARF 4, differs only in the meaning of some columns. */
#include "elf/split/split_files.h"

#include <dwarf.h>

#include "base/buffer.h"
#include "elf/file/elf_file.h"

#define MAX_COLUMNS 16

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dwarf, dwarf_end)

struct split_files {
	GHashTable *units;   /* Maps an id to its struct split_sections. */
	GPtrArray *inflated; /* The package's sections that had zstd's format. */
};

static const char *string_of(Dwarf_Die *unit, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(unit, name, &attribute));
}

void split_files_list_wanted(Elf *debug, GByteArray *out)
{
	G_GNUC_UNUSED g_autoptr(GPtrArray) inflated = elf_file_inflate_zstd(debug, ".debug_");
	g_autoptr(Dwarf) dwarf = dwarf_begin_elf(debug, DWARF_C_READ, NULL);
	Dwarf_Die unit;
	uint64_t id;
	for (Dwarf_Off offset = 0; dwarf && split_next_unit(dwarf, &offset, &unit, &id);) {
		buffer_uint(out, id, 8);
		buffer_string(out, string_of(&unit, DW_AT_dwo_name) ?: string_of(&unit, DW_AT_GNU_dwo_name) ?: "");
		buffer_string(out, string_of(&unit, DW_AT_comp_dir) ?: "");
	}
}

static struct split_sections read_sections(Elf *elf)
{
	struct split_sections all;
	for (size_t i = 0; i < N_SPLIT_SECTIONS; i++)
		all.of[i] = elf_file_inflated(elf_file_section(elf, split_section_names[i]));
	return all;
}

static void add_unit(struct split_files *f, uint64_t id, const struct split_sections *sections)
{
	g_hash_table_insert(f->units, GSIZE_TO_POINTER(id), g_memdup2(sections, sizeof(*sections)));
}

static struct cursor take_part(struct cursor *c, uint64_t size)
{
	const void *bytes = cursor_bytes(c, size);
	return cursor_make(bytes, bytes ? size : 0);
}

static uint32_t cell_at(struct cursor table, uint64_t index)
{
	cursor_bytes(&table, 4 * index);
	return cursor_u32(&table);
}

/* Returns the enum split_section of a column in a package's index, or -1 if it is not needed. */
static int section_of_column(uint32_t column, uint16_t version)
{
	switch (column) {
	case DW_SECT_INFO:
		return SPLIT_INFO;
	case DW_SECT_ABBREV:
		return SPLIT_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return SPLIT_STR_OFFSETS;
	case DW_SECT_RNGLISTS:
		return version == 5 ? SPLIT_RNGLISTS : -1;
	default:
		return -1;
	}
}

/* `whole` has the package's sections, or is empty if only the ids are wanted. */
static void add_package(struct split_files *f, Elf *package, const struct split_sections *whole)
{
	struct cursor c = elf_file_inflated(elf_file_section(package, ".debug_cu_index"));
	uint16_t version = (uint16_t)cursor_u32(&c);
	uint64_t n_columns = cursor_u32(&c), n_rows = cursor_u32(&c), n_slots = cursor_u32(&c);
	if ((version != 2 && version != 5) || n_columns > MAX_COLUMNS)
		return;
	struct cursor ids = take_part(&c, 8 * n_slots), rows = take_part(&c, 4 * n_slots);
	struct cursor columns = take_part(&c, 4 * n_columns);
	struct cursor offsets = take_part(&c, 4 * n_columns * n_rows);
	struct cursor sizes = take_part(&c, 4 * n_columns * n_rows);
	while (!cursor_failed(&c) && cursor_left(&ids)) {
		uint64_t id = cursor_u64(&ids), row = cursor_u32(&rows);
		if (row == 0 || row > n_rows)
			continue;
		struct split_sections own = {.of[SPLIT_STR] = whole->of[SPLIT_STR]};
		for (uint64_t i = 0, cell = (row - 1) * n_columns; i < n_columns; i++, cell++) {
			int section = section_of_column(cell_at(columns, i), version);
			if (section < 0)
				continue;
			struct cursor bytes = whole->of[section];
			cursor_bytes(&bytes, cell_at(offsets, cell));
			own.of[section] = take_part(&bytes, cell_at(sizes, cell));
		}
		add_unit(f, id, &own);
	}
}

static void add_bundle(struct split_files *f, struct cursor c)
{
	while (cursor_left(&c)) {
		struct cursor ids = take_part(&c, cursor_varint(&c));
		struct split_sections sections;
		for (size_t i = 0; i < N_SPLIT_SECTIONS; i++)
			sections.of[i] = take_part(&c, cursor_varint(&c));
		while (!cursor_failed(&c) && cursor_left(&ids))
			add_unit(f, cursor_u64(&ids), &sections);
	}
}

struct split_files *split_files_new(Elf *package, struct cursor bundle)
{
	struct split_files *f = g_new(struct split_files, 1);
	f->units = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	f->inflated = elf_file_inflate_zstd(package, ".debug_");
	if (package) {
		struct split_sections whole = read_sections(package);
		add_package(f, package, &whole);
	}
	add_bundle(f, bundle);
	return f;
}

void split_files_free(struct split_files *f)
{
	if (!f)
		return;
	g_hash_table_unref(f->units);
	g_ptr_array_unref(f->inflated);
	g_free(f);
}

const struct split_sections *split_files_find(const struct split_files *f, uint64_t id)
{
	return g_hash_table_lookup(f->units, GSIZE_TO_POINTER(id));
}

static void put_part(GByteArray *out, const void *bytes, size_t size)
{
	buffer_varint(out, size);
	buffer_bytes(out, bytes, size);
}

static int extract_package(Elf *package, GByteArray *out)
{
	G_GNUC_UNUSED g_autoptr(GPtrArray) inflated =
		elf_file_inflate_zstd(package, ".debug_cu_index");
	auto_free(split_files) f = split_files_new(NULL, cursor_make(NULL, 0));
	add_package(f, package, &(struct split_sections){0});
	buffer_varint(out, 8 * (uint64_t)g_hash_table_size(f->units));
	GHashTableIter units;
	gpointer id;
	for (g_hash_table_iter_init(&units, f->units); g_hash_table_iter_next(&units, &id, NULL);)
		buffer_uint(out, GPOINTER_TO_SIZE(id), 8);
	return 0;
}

static bool extract_units(const struct split_sections *sections, GByteArray *out)
{
	auto_free(split_view) view = split_view_new(sections);
	g_autoptr(GByteArray) ids = g_byte_array_new();
	Dwarf_Die unit;
	uint64_t id;
	for (Dwarf_Off at = 0; view && split_next_unit(split_view_dwarf(view), &at, &unit, &id);)
		buffer_uint(ids, id, 8);
	if (!ids->len)
		return false;
	put_part(out, ids->data, ids->len);
	for (size_t i = 0; i < N_SPLIT_SECTIONS; i++)
		put_part(out, sections->of[i].at, cursor_left(&sections->of[i]));
	return true;
}

int split_files_extract(Elf *elf, GByteArray *out)
{
	if (elf_file_section(elf, ".debug_cu_index"))
		return extract_package(elf, out);
	G_GNUC_UNUSED g_autoptr(GPtrArray) inflated = elf_file_inflate_zstd(elf, ".debug_");
	struct split_sections sections = read_sections(elf);
	size_t names;
	if (elf_getshdrstrndx(elf, &names) < 0)
		return -ENODATA;
	/* Each type unit may be in a section of its own, with the same name. */
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) ||
		    g_strcmp0(elf_strptr(elf, names, header.sh_name),
			      split_section_names[SPLIT_INFO]) != 0)
			continue;
		sections.of[SPLIT_INFO] = elf_file_inflated(section);
		if (extract_units(&sections, out))
			return 0;
	}
	return -ENODATA;
}

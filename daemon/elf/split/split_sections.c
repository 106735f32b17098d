#include "elf/split/split_sections.h"

#include <dwarf.h>

#include "elf/file/elf_file.h"

const char *const split_section_names[N_SPLIT_SECTIONS] = {
	[SPLIT_INFO] = ".debug_info.dwo",         [SPLIT_ABBREV] = ".debug_abbrev.dwo",
	[SPLIT_STR] = ".debug_str.dwo",           [SPLIT_STR_OFFSETS] = ".debug_str_offsets.dwo",
	[SPLIT_RNGLISTS] = ".debug_rnglists.dwo",
};

/* The null section and the table of names come first. */
#define FIRST_SECTION 2

/* The ELF file has only headers. Its sections are pointed at the real bytes afterwards, since all
 * the units of a package share its strings, which are too large to copy for each. */
struct split_view {
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[FIRST_SECTION + N_SPLIT_SECTIONS];
		char names[128];
	} file;
	Elf *elf;
	Dwarf *dwarf;
};

static void write_headers(struct split_view *v)
{
	v->file.header = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_type = ET_REL,
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(Elf64_Ehdr),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = G_N_ELEMENTS(v->file.sections),
		.e_shstrndx = 1,
	};
	v->file.sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
					   .sh_offset = offsetof(struct split_view, file.names),
					   .sh_size = sizeof(v->file.names)};
	for (size_t i = 0, at = 1; i < N_SPLIT_SECTIONS; i++) {
		v->file.sections[FIRST_SECTION + i] = (Elf64_Shdr){
			.sh_name = (uint32_t)at, .sh_type = SHT_PROGBITS, .sh_size = 1};
		at += g_strlcpy(v->file.names + at, split_section_names[i],
				sizeof(v->file.names) - at) +
		      1;
	}
}

struct split_view *split_view_new(const struct split_sections *sections)
{
	auto_free(split_view) v = g_new0(struct split_view, 1);
	write_headers(v);
	v->elf = elf_file_open_memory(&v->file, sizeof(v->file));
	for (size_t i = 0; i < N_SPLIT_SECTIONS; i++) {
		struct cursor bytes = sections->of[i];
		/* Older versions of libdw trust the last string to end. */
		if (i == SPLIT_STR && cursor_left(&bytes) && bytes.end[-1])
			return NULL;
		if (!elf_file_replace_section(elf_getscn(v->elf, FIRST_SECTION + i), bytes.at,
					      cursor_left(&bytes)))
			return NULL;
	}
	v->dwarf = dwarf_begin_elf(v->elf, DWARF_C_READ, NULL);
	return v->dwarf ? g_steal_pointer(&v) : NULL;
}

void split_view_free(struct split_view *v)
{
	if (!v)
		return;
	dwarf_end(v->dwarf);
	elf_end(v->elf);
	g_free(v);
}

Dwarf *split_view_dwarf(const struct split_view *v)
{
	return v->dwarf;
}

uint64_t split_id_of(Dwarf_Die *unit)
{
	uint8_t type;
	uint64_t id;
	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, &id, NULL, NULL) != 0)
		return 0;
	return type == DW_UT_skeleton || type == DW_UT_split_compile ? id : 0;
}

bool split_next_unit(Dwarf *dwarf, Dwarf_Off *offset, Dwarf_Die *ret, uint64_t *ret_id)
{
	Dwarf_Off next;
	size_t header_size;
	while (dwarf_nextcu(dwarf, *offset, &next, &header_size, NULL, NULL, NULL) == 0) {
		*ret_id = dwarf_offdie(dwarf, *offset + header_size, ret) ? split_id_of(ret) : 0;
		*offset = next;
		if (*ret_id)
			return true;
	}
	return false;
}

/* The program headers are not trusted. A segment is clipped to the size of the file, and is skipped
 * if it starts before the previous one ends. */
#include "elf/file/segments.h"

#include <errno.h>
#include <glib.h>

#include "arch_registers.h"

int segments_init(struct segments *segments, Elf *elf)
{
	GElf_Ehdr header;
	size_t file_size;
	const char *file = elf_rawfile(elf, &file_size);
	if (!file || !gelf_getehdr(elf, &header) || header.e_machine != ARCH_ELF_MACHINE ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return -ENOEXEC;
	*segments = (struct segments){
		.elf = elf, .file = (const uint8_t *)file, .entry = header.e_entry};

	GElf_Phdr p;
	uint64_t lowest = 0;
	for (int i = 0; segments->n_segments < SEGMENTS_MAX && gelf_getphdr(elf, i, &p); i++) {
		if (p.p_type != PT_LOAD || p.p_offset >= file_size || p.p_vaddr < lowest ||
		    p.p_vaddr > INT64_MAX)
			continue;
		uint64_t size = MIN(p.p_filesz, file_size - p.p_offset);
		segments->list[segments->n_segments++] = (struct segment){
			.address = p.p_vaddr,
			.offset = p.p_offset,
			.size = size,
			.executable = p.p_flags & PF_X,
			.writable = p.p_flags & PF_W,
		};
		lowest = p.p_vaddr + size;
	}
	return 0;
}

uint64_t segments_offset(const struct segments *segments, uint64_t address)
{
	const struct segment *segment = segments_find(segments, address);
	return segment ? address - segment->address + segment->offset : 0;
}

Elf_Scn *segments_section(Elf *elf, const char *name, GElf_Shdr *ret)
{
	size_t names;
	if (elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, ret) && ret->sh_type != SHT_NOBITS &&
		    g_strcmp0(elf_strptr(elf, names, ret->sh_name), name) == 0)
			return section;
	return NULL;
}

bool segments_program_header(Elf *elf, uint32_t type, GElf_Phdr *ret)
{
	for (int i = 0; gelf_getphdr(elf, i, ret); i++)
		if (ret->p_type == type)
			return true;
	return false;
}

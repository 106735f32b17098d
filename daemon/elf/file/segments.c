/* An ELF object's bytes by address. */
#include "elf/file/segments.h"

#include <errno.h>
#include <glib.h>

int image_init(struct image *image, Elf *elf)
{
	GElf_Ehdr header;
	size_t file_size;
	const char *file = elf_rawfile(elf, &file_size);
	if (!file || !gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return -ENOEXEC;
	*image = (struct image){.elf = elf, .file = (const uint8_t *)file, .entry = header.e_entry};

	GElf_Phdr p;
	uint64_t lowest = 0;
	for (int i = 0; image->n_segments < IMAGE_MAX_SEGMENTS && gelf_getphdr(elf, i, &p); i++) {
		if (p.p_type != PT_LOAD || p.p_offset >= file_size || p.p_vaddr < lowest ||
		    p.p_vaddr > INT64_MAX)
			continue;
		uint64_t size = MIN(p.p_filesz, file_size - p.p_offset);
		image->segments[image->n_segments++] = (struct image_segment){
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

const struct image_segment *image_segment(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->n_segments; i++)
		if (address - image->segments[i].address < image->segments[i].size)
			return &image->segments[i];
	return NULL;
}

struct cursor image_at(const struct image *image, uint64_t address)
{
	const struct image_segment *segment = image_segment(image, address);
	if (!segment)
		return (struct cursor){.failed = true};
	uint64_t skipped = address - segment->address;
	return cursor_make(image->file + segment->offset + skipped, segment->size - skipped);
}

Elf_Scn *image_section(Elf *elf, const char *name, GElf_Shdr *ret)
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

bool image_program_header(Elf *elf, uint32_t type, GElf_Phdr *ret)
{
	for (int i = 0; gelf_getphdr(elf, i, ret); i++)
		if (ret->p_type == type)
			return true;
	return false;
}

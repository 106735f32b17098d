/* Names the stubs of an x86-64 PLT. Linkers differ in how they order and size the stubs, so the nth
 * stub need not belong to the nth relocation. But each stub jumps through an entry ("slot") of the
 * GOT, and that entry's relocation gives the name. */
#include "arch/code_analysis.h"

#include "elf/file/dynamic.h"
#include "elf/file/elf_file.h"
#include "elf/names/builder.h"
#include "elf/names/symtab.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"
#define MOV_TO_R11D "\x41\xbb"
#define JMP_THROUGH_SLOT "\xff\x25"
#define PUSH_NUMBER "\x68"
#define SHORT_STUB_BYTES 8
#define LONG_STUB_BYTES 16

struct plt {
	struct builder *builder;
	const struct symtab *symtab;
	struct dynamic dynamic;
	GHashTable *slots; /* Address -> name. */
};

static const char *name_of_target(const struct plt *p, const GElf_Rela *relocation)
{
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	if (type == R_X86_64_IRELATIVE)
		return symtab_ifunc_at(p->symtab, (uint64_t)relocation->r_addend);
	GElf_Sym sym;
	if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
	    gelf_getsym(p->dynamic.symbols, (int)GELF_R_SYM(relocation->r_info), &sym))
		return dynamic_string(p->dynamic.strings, sym.st_name);
	return NULL;
}

static void read_slots(struct plt *p, Elf_Data *relocations)
{
	GElf_Rela relocation;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		const char *name = name_of_target(p, &relocation);
		if (name && *name)
			g_hash_table_insert(p->slots, GSIZE_TO_POINTER(relocation.r_offset),
					    (char *)name);
	}
}

static bool accept_bytes(struct cursor *c, const char *bytes)
{
	size_t size = strlen(bytes);
	return cursor_left(c) >= size && memcmp(c->at, bytes, size) == 0 && cursor_bytes(c, size);
}

/* Adds the stub that starts at the cursor, if there is one. Returns the number of bytes to the next
 * possible stub. */
static size_t add_stub(struct plt *p, struct cursor c, uint64_t address, size_t min_bytes)
{
	const uint8_t *start = c.at;
	accept_bytes(&c, ENDBR64);
	if (accept_bytes(&c, MOV_TO_R11D))
		cursor_u32(&c);
	accept_bytes(&c, BND_PREFIX);
	if (!accept_bytes(&c, JMP_THROUGH_SLOT))
		return min_bytes;
	int32_t distance = (int32_t)cursor_u32(&c);
	size_t used = (size_t)(c.at - start);
	size_t size = used > SHORT_STUB_BYTES || accept_bytes(&c, PUSH_NUMBER) ? LONG_STUB_BYTES
									       : SHORT_STUB_BYTES;
	uint64_t slot = address + used + (uint64_t)distance;
	const char *target = g_hash_table_lookup(p->slots, GSIZE_TO_POINTER(slot));
	if (!target || size < min_bytes)
		return min_bytes;
	g_autofree char *name = g_strconcat(target, "@plt", NULL);
	builder_add_plain(p->builder, SOURCE_SYMBOL, name, address, address + size);
	return size;
}

static void add_stubs(struct plt *p, const Elf_Data *code, uint64_t address, size_t min_bytes)
{
	if (!code || !code->d_buf)
		return;
	for (size_t at = 0; at < code->d_size;)
		at += add_stub(p, cursor_make((const char *)code->d_buf + at, code->d_size - at),
			       address + at, min_bytes);
}

/* Without section headers the stubs may be anywhere. Only the long ones are unmistakable. */
static void search_segments(struct plt *p, Elf *elf)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		uint64_t start = segment.p_vaddr + -segment.p_vaddr % LONG_STUB_BYTES;
		add_stubs(p, elf_file_data_at(elf, start, SIZE_MAX, ELF_T_BYTE), start,
			  LONG_STUB_BYTES);
	}
}

void plt_add_stubs(Elf *elf, const struct symtab *symtab, struct builder *b)
{
	GElf_Ehdr file;
	if (!gelf_getehdr(elf, &file) || file.e_machine != EM_X86_64)
		return;
	g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
	struct plt p = {
		.builder = b, .symtab = symtab, .dynamic = dynamic_read(elf), .slots = slots};
	if (!elf_nextscn(elf, NULL)) {
		read_slots(&p, p.dynamic.plt_relocations);
		search_segments(&p, elf);
		return;
	}

	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    (header.sh_flags & SHF_ALLOC))
			read_slots(&p, elf_getdata(section, NULL));
	static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		Elf_Scn *section = elf_file_section(elf, names[i]);
		if (gelf_getshdr(section, &header))
			add_stubs(&p, elf_rawdata(section, NULL), header.sh_addr, SHORT_STUB_BYTES);
	}
}

/* Recognizes libjvm.so by the tables in which HotSpot describes itself to debuggers. They are
 * exported, so a stripped file has them too. */
#include <glib.h>
#include <string.h>

#include "elf/file/dynamic.h"
#include "elf/file/segments.h"
#include "runtime/examiner.h"
#include "runtime/hotspot/jvm/hotspot_facts.h"

static void find_privates(Elf *elf, uint64_t anchor, struct hotspot_facts *facts)
{
#define X(name, symbol) symbol,
	static const char *const names[] = {HOTSPOT_PRIVATES(X)};
#undef X
	GElf_Shdr header;
	GElf_Sym symbol;
	memset(facts->privates, 0, sizeof(facts->privates));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		Elf_Data *symbols = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT)
				continue;
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
			for (enum hotspot_private p = 0; name && p < N_HOTSPOT_PRIVATES; p++)
				if (g_str_equal(name, names[p]))
					facts->privates[p] = symbol.st_value - anchor;
		}
	}
}

static bool examine(Elf *elf, void *ret)
{
	struct hotspot_facts *facts = ret;
	struct dynamic dynamic = dynamic_read(elf);
	uint64_t anchor = 0, addresses[N_HOTSPOT_EXPORTS] = {0};
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(dynamic.symbols, i, &symbol); i++) {
		const char *name = dynamic_string(dynamic.strings, symbol.st_name);
		if (symbol.st_shndx == SHN_UNDEF)
			continue;
		if (g_str_equal(name, "JNI_CreateJavaVM"))
			anchor = symbol.st_value;
		if (!g_str_has_prefix(name, HOTSPOT_EXPORT_PREFIX))
			continue;
		for (enum hotspot_export e = 0; e < N_HOTSPOT_EXPORTS; e++)
			if (g_str_equal(name, hotspot_export_name(e)))
				addresses[e] = symbol.st_value;
	}
	struct segments segments;
	if (!anchor || !addresses[HOTSPOT_EXPORT_FIELDS] || segments_init(&segments, elf) < 0)
		return false;
	facts->anchor_offset = segments_offset(&segments, anchor);
	for (enum hotspot_export e = 0; e < N_HOTSPOT_EXPORTS; e++)
		facts->exports[e] = addresses[e] ? addresses[e] - anchor : 0;
	find_privates(elf, anchor, facts);
	return true;
}

const struct examiner hotspot_examiner = {sizeof(struct hotspot_facts), examine};

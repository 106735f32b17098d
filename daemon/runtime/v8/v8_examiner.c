/* Recognises V8 by the symbols that hold its version, and finds its builtins. */

#include "elf/file/dynamic.h"
#include "elf/file/segments.h"
#include "runtime/v8/v8_builtins_examiner.h"
#include "runtime/v8/v8_facts.h"

static const char *const symbols[] = {V8_CONSTANTS(V8_CONSTANT_SYMBOL)};

static bool is_symbol_of(enum v8_constant constant, const char *name)
{
	return g_str_has_prefix(name, symbols[constant]) &&
	       (!name[strlen(symbols[constant])] || g_str_has_suffix(symbols[constant], "__"));
}

static void read_constants(const struct segments *segments, int32_t ret[static N_V8_CONSTANTS])
{
	for (int n = 0; n < N_V8_CONSTANTS; n++)
		ret[n] = V8_ABSENT;
	struct dynamic dynamic = dynamic_read(segments->elf);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(dynamic.symbols, i, &symbol); i++) {
		if (symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) != STT_OBJECT)
			continue;
		const char *name = dynamic_string(dynamic.strings, symbol.st_name);
		if (!g_str_has_prefix(name, "v8dbg_") && !g_str_has_prefix(name, "_ZN2v8"))
			continue;
		/* A zero may have no bytes in the file, and a failed cursor yields just that. */
		struct cursor value = segments_at(segments, symbol.st_value);
		for (int n = 0; n < N_V8_CONSTANTS; n++)
			if (is_symbol_of(n, name))
				ret[n] = (int32_t)cursor_u32(&value);
	}
}

/* Returns whether the file holds V8. */
static bool recognize(Elf *elf, struct segments *segments, struct v8_facts *facts)
{
	if (segments_init(segments, elf) < 0)
		return false;
	read_constants(segments, facts->constants);
	return facts->constants[V8_CONSTANT_MAJOR] != V8_ABSENT ||
	       facts->constants[V8_CONSTANT_TAGGED_SIZE] != V8_ABSENT;
}

static bool examine(Elf *elf, void *ret)
{
	struct v8_facts facts = {0};
	struct segments segments;
	if (!recognize(elf, &segments, &facts))
		return false;
	struct v8_builtins builtins = v8_builtins_find(&segments);
	if (builtins.end) {
		struct cursor code = segments_at(&segments, builtins.start);
		facts.builtins_offset = segments_offset(&segments, builtins.start);
		facts.builtins_size = builtins.end - builtins.start;
		facts.builtins_first_word = cursor_u64(&code);
	}
	memcpy(ret, &facts, sizeof(facts));
	return true;
}

static void name_code(Elf *elf, examiner_name_fn *add, void *data)
{
	struct v8_facts facts;
	struct segments segments;
	if (!recognize(elf, &segments, &facts))
		return;
	struct v8_builtins builtins = v8_builtins_find(&segments);
	v8_builtins_name(&segments, &builtins, add, data);
}

const struct examiner v8_examiner = {sizeof(struct v8_facts), examine, name_code};

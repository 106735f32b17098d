/* Recognises V8 by the symbols that hold its version, and finds its builtins. */

#include "elf/file/dynamic.h"
#include "elf/file/segments.h"
#include "elf/unwind/cfi.h"
#include "elf/unwind/functions.h"
#include "elf/unwind/rows.h"
#include "runtime/examiner.h"
#include "runtime/v8/v8_facts.h"

/* The builtins take more than twice this. */
#define MIN_BUILTINS_BYTES (512 << 10)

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

/* A stripped file has no symbol for the builtins. But they have no unwind information, and so are
 * by far the largest gap between the functions that do. */
static struct unwind_function find_builtins(const struct segments *segments)
{
	auto_free(rows) rows = rows_new(segments);
	cfi_add_eh_frame(rows, segments, NULL);
	g_autoptr(GArray) functions = rows_functions(rows);
	const struct unwind_function *f = (const void *)functions->data;
	struct unwind_function widest = {0};
	for (guint i = 1; i < functions->len; i++) {
		struct unwind_function gap = {f[i - 1].end, f[i].start};
		if (gap.end - gap.start > MAX(widest.end - widest.start, MIN_BUILTINS_BYTES) &&
		    segments_find(segments, gap.start) &&
		    segments_find(segments, gap.start) == segments_find(segments, gap.end))
			widest = gap;
	}
	return widest;
}

static bool examine(Elf *elf, void *ret)
{
	struct v8_facts facts = {0};
	struct segments segments;
	if (segments_init(&segments, elf) < 0)
		return false;
	read_constants(&segments, facts.constants);
	if (facts.constants[V8_CONSTANT_MAJOR] == V8_ABSENT &&
	    facts.constants[V8_CONSTANT_TAGGED_SIZE] == V8_ABSENT)
		return false;
	struct unwind_function builtins = find_builtins(&segments);
	facts.builtins_size = builtins.end - builtins.start;
	facts.builtins_offset =
		facts.builtins_size ? segments_offset(&segments, builtins.start) : 0;
	memcpy(ret, &facts, sizeof(facts));
	return true;
}

const struct examiner v8_examiner = {sizeof(struct v8_facts), examine};

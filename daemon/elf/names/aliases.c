/* Two mangled names are nearly always two functions, since a programmer can hardly write an alias
 * for one. Plain names are harder, because C libraries are full of aliases. These facts help:
 *
 *  - Aliases follow conventions. They are weak or versioned, or begin with two underscores, or
 * contain the name that they stand for.
 *  - GNU ld folds nothing, and a C compiler must give exported functions different addresses. So
 *    two exported names are one function, unless another linker or rustc made the file. */
#include "elf/names/aliases.h"

#include <demangle.h>

#include "base/text/symbol_name.h"
#include "elf/file/elf_file.h"

/* libiberty takes stack in proportion to a symbol's length. */
#define MAX_PARSED_BYTES 8192
/* The longest prefix that marks a library's own name for a standard function, such as "_IO_". */
#define MAX_PREFIX_BYTES 4

bool aliases_is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') &&
	       (g_ascii_isupper(name[2]) || g_ascii_isdigit(name[2]) || name[1] == 'Z');
}

/* Returns the next digit that may be a constructor's or destructor's kind, as in "C2E", or NULL. */
static char *find_kind(char *name)
{
	for (char *at = name; (at = strpbrk(at, "CD")); at++) {
		char *digit = at + 1 + (at[1] == 'I');
		if (*digit >= '0' && *digit <= '5' && digit[1] &&
		    (digit > at + 1 || strchr("EIB", digit[1])))
			return digit;
	}
	return NULL;
}

static bool is_structor(const char *name)
{
	/* libiberty does not look behind the prefix of a transaction clone. */
	g_autofree char *bare =
		g_strconcat("_Z", name + (g_str_has_prefix(name, "_ZGTt") ? 5 : 2), NULL);
	return strlen(bare) <= MAX_PARSED_BYTES &&
	       (is_gnu_v3_mangled_ctor(bare) || is_gnu_v3_mangled_dtor(bare));
}

bool aliases_is_destructor(const char *name)
{
	return strlen(name) <= MAX_PARSED_BYTES && is_gnu_v3_mangled_dtor(name);
}

const char *aliases_stem(struct builder *b, const char *name)
{
	g_autofree char *stem = symbol_strip_clone(name);
	if (g_str_has_prefix(stem, "_Z") && find_kind(stem) && is_structor(stem))
		for (char *digit = stem; (digit = find_kind(digit));)
			*digit = '2';
	return builder_string(b, stem);
}

bool aliases_may_fold_exports(Elf *elf)
{
	static const char *const tools[] = {"LLD", "mold", "Wild", "rustc"};
	const Elf_Data *comment = elf_rawdata(elf_file_section(elf, ".comment"), NULL);
	for (size_t i = 0; comment && comment->d_buf && i < G_N_ELEMENTS(tools); i++)
		if (memmem(comment->d_buf, comment->d_size, tools[i], strlen(tools[i])))
			return true;
	return elf_file_section(elf, ".note.gnu.gold-version");
}

bool aliases_is_secondary(const struct symbol *symbol)
{
	return !aliases_is_mangled(symbol->name) &&
	       (symbol->binding == STB_WEAK || symbol->is_versioned ||
		g_str_has_prefix(symbol->name, "__"));
}

bool aliases_are_related(const struct symbol *a, const struct symbol *b)
{
	bool is_shorter = strlen(a->name) < strlen(b->name);
	const char *base = (is_shorter ? a : b)->name, *derived = (is_shorter ? b : a)->name;
	const char *at = g_strrstr(derived, base);
	if (!at)
		return false;
	size_t n_before = (size_t)(at - derived);
	const char *after = at + strlen(base);
	if (n_before && at[-1] != '_')
		return false;
	/* A library calls its exported functions by local names, such as "f_internal". */
	if ((a->binding == STB_LOCAL) != (b->binding == STB_LOCAL) && !g_ascii_isalnum(*after))
		return true;
	return (n_before <= MAX_PREFIX_BYTES || *derived == '_') &&
	       (!*after || g_str_equal(after, "64"));
}

bool aliases_are_distinct(const struct symbol *a, const struct symbol *b, bool may_fold_exports)
{
	if (aliases_is_mangled(a->name) && aliases_is_mangled(b->name))
		return true;
	return (may_fold_exports || a->binding == STB_LOCAL || b->binding == STB_LOCAL) &&
	       !aliases_are_related(a, b);
}

#include "elf/names/folds.h"

#include <demangle.h>
#include <stdlib.h>

#include "base/compare.h"
#include "base/intern.h"
#include "base/text/symbol_name.h"
#include "elf/names/aliases.h"

/* Thousands of empty functions can share an address. A symbol is compared with only so many. */
#define MAX_COMPARED 64
#define AMBIGUOUS UINT64_MAX

/* A symbol that shares its address with another. */
struct suspect {
	const struct symbol *symbol;
	const char *stem;
	/* For a local C++ function, its qualified name, by which alone gcc's DWARF knows it. */
	const char *source_name;
	bool is_distinct; /* By the symbol table alone, it is a function of its own. */
	bool is_defined;
};

struct call {
	const struct fold_definition *caller;
	uint64_t address;
	uint32_t callee; /* An index into `identities`. */
};

struct folds {
	struct builder *builder;
	bool may_fold_exports;
	GHashTable *suspects; /* Maps an address to a GArray of struct suspect. */
	GHashTable *stems; /* The stems and source names of all suspects, or NULL until needed. */
	GPtrArray *definitions;
	GHashTable *by_entry; /* Maps an address to a list of definitions, the latest first. */
	GHashTable *by_stem;  /* Likewise for the definitions without code. */
	struct intern identities;
	struct intern defined; /* The pairs of an identity and an entry that have been added. */
	GArray *calls;
	GHashTable *callees; /* Maps an identity to its entry in its variant, or to AMBIGUOUS. */
};

struct defined {
	struct fold_identity identity;
	uint64_t entry;
};

/* One of the functions at an address. It has a symbol, a definition, or both. */
struct member {
	const char *name;
	const struct suspect *suspect;
	const struct fold_definition *definition;
};

static bool is_distinct(const struct folds *f, const GArray *group, const struct suspect *s)
{
	if (aliases_is_secondary(s->symbol))
		return false;
	for (guint i = 0; i < MIN(group->len, MAX_COMPARED); i++) {
		const struct suspect *other = &g_array_index(group, struct suspect, i);
		if (other->is_distinct &&
		    !aliases_are_distinct(other->symbol, s->symbol, f->may_fold_exports))
			return false;
	}
	return true;
}

/* `symbols` are all those at one address. */
static void add_suspects(struct folds *f, const struct symbol symbols[], size_t n)
{
	g_autoptr(GArray) group = g_array_new(FALSE, FALSE, sizeof(struct suspect));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL); /* Stem -> source file. */
	/* If only the compiler can have folded, and someone has given this code an alias, then its
	 * other plain names are likely to be aliases too. */
	bool has_alias = false;
	for (size_t i = 0; i < n && !f->may_fold_exports; i++)
		has_alias |= aliases_is_secondary(&symbols[i]);
	for (const struct symbol *symbol = symbols; symbol < symbols + n; symbol++) {
		if (symbol->type != STT_FUNC || !symbol->size || symbol->size != symbols->size)
			continue;
		struct suspect s = {symbol, aliases_stem(f->builder, symbol->name)};
		gpointer file = NULL;
		bool is_repeated = g_hash_table_lookup_extended(seen, s.stem, NULL, &file);
		/* Static functions of one name in two files may be two functions, if DWARF says so.
		 */
		if (is_repeated && (!file || GPOINTER_TO_UINT(file) == symbol->source_file))
			continue;
		g_hash_table_insert(seen, (char *)s.stem, GUINT_TO_POINTER(symbol->source_file));
		s.is_distinct = !is_repeated && (!has_alias || aliases_is_mangled(s.stem)) &&
				is_distinct(f, group, &s);
		g_array_append_val(group, s);
	}
	if (group->len > 1)
		g_hash_table_insert(f->suspects, GSIZE_TO_POINTER(symbols->address),
				    g_steal_pointer(&group));
}

struct folds *folds_new(Elf *elf, const struct symtab *symtab, struct builder *b)
{
	struct folds *f = g_new(struct folds, 1);
	*f = (struct folds){
		.builder = b,
		.may_fold_exports = aliases_may_fold_exports(elf),
		.suspects = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
		.definitions = g_ptr_array_new_with_free_func(g_free),
		.by_entry = g_hash_table_new(NULL, NULL),
		.by_stem = g_hash_table_new(NULL, NULL),
		.identities = INTERN_INIT(struct fold_identity),
		.defined = INTERN_INIT(struct defined),
		.calls = g_array_new(FALSE, FALSE, sizeof(struct call)),
		.callees = g_hash_table_new(NULL, NULL),
	};
	const GArray *all = symtab_symbols(symtab);
	const struct symbol *symbols = (const struct symbol *)all->data;
	for (size_t first = 0, end = 0; first < all->len; first = end) {
		while (end < all->len && symbols[end].address == symbols[first].address)
			end++;
		if (end - first > 1)
			add_suspects(f, symbols + first, end - first);
	}
	return f;
}

void folds_free(struct folds *f)
{
	if (!f)
		return;
	g_hash_table_unref(f->suspects);
	g_clear_pointer(&f->stems, g_hash_table_unref);
	g_ptr_array_unref(f->definitions);
	g_hash_table_unref(f->by_entry);
	g_hash_table_unref(f->by_stem);
	intern_clear(&f->identities);
	intern_clear(&f->defined);
	g_array_unref(f->calls);
	g_hash_table_unref(f->callees);
	g_free(f);
}

/* Puts a copy at the head of the list for `key`, unless it has been added for that entry before. */
static struct fold_definition *add_definition(struct folds *f, GHashTable *lists, const void *key,
					      uint64_t entry, const struct fold_definition *d)
{
	uint32_t n_before = f->defined.n_items;
	if (intern_add(&f->defined, &(struct defined){d->identity, entry}) < n_before)
		return NULL;
	struct fold_definition *copy = g_memdup2(d, sizeof(*d));
	copy->next = g_hash_table_lookup(lists, key);
	g_hash_table_insert(lists, (void *)key, copy);
	g_ptr_array_add(f->definitions, copy);
	return copy;
}

struct fold_definition *folds_define(struct folds *f, uint64_t entry,
				     const struct fold_definition *definition)
{
	const struct fold_definition *last =
		g_hash_table_lookup(f->by_entry, GSIZE_TO_POINTER(entry));
	if (last && (!*last->identity.stem || !*definition->identity.stem ||
		     last->variant == SYMBOLS_MAX_VARIANT || entry >> SYMBOLS_VARIANT_SHIFT))
		return NULL;
	struct fold_definition *added =
		add_definition(f, f->by_entry, GSIZE_TO_POINTER(entry), entry, definition);
	if (added)
		added->variant = last ? MAX(last->variant, 1) + 1 : 0;
	return added;
}

static void index_suspects(struct folds *f)
{
	f->stems = g_hash_table_new(NULL, NULL);
	GHashTableIter groups;
	g_hash_table_iter_init(&groups, f->suspects);
	for (GArray *group; g_hash_table_iter_next(&groups, NULL, (gpointer *)&group);)
		for (guint i = 0; i < group->len; i++) {
			struct suspect *s = &g_array_index(group, struct suspect, i);
			char *name = s->symbol->binding == STB_LOCAL
					     ? cplus_demangle_v3(s->stem, DMGL_ANSI)
					     : NULL;
			s->source_name = name ? builder_string(f->builder, name) : s->stem;
			free(name);
			g_hash_table_add(f->stems, (char *)s->stem);
			g_hash_table_add(f->stems, (char *)s->source_name);
		}
}

bool folds_suspect(struct folds *f, const char *stem)
{
	if (!f->stems)
		index_suspects(f);
	return g_hash_table_contains(f->stems, stem);
}

void folds_define_without_code(struct folds *f, const struct fold_definition *definition)
{
	add_definition(f, f->by_stem, definition->identity.stem, definition->is_abstract,
		       definition);
}

void folds_add_call(struct folds *f, const struct fold_definition *caller, uint64_t address,
		    struct fold_identity callee)
{
	struct call call = {caller, address, intern_add(&f->identities, &callee)};
	g_array_append_val(f->calls, call);
}

/* The functions at one address, while they are being worked out. */
struct fold {
	struct folds *folds;
	uint64_t entry;
	struct suspect *suspects;
	size_t n_suspects;
	GArray *members;     /* struct member, in the order of their variants. */
	struct intern added; /* The identities of the members. */
	GHashTable *stems;   /* The stems of the members' symbols. */
	size_t n_undefined;  /* Members that have only a symbol. */
};

/* Returns the name to show for a function: that of its symbol, or a more public alias of it. */
static const char *public_name(const struct fold *fold, const struct suspect *s)
{
	for (const struct suspect *alias = fold->suspects;
	     alias < s && alias < fold->suspects + MAX_COMPARED; alias++)
		if (!alias->is_defined && !g_hash_table_contains(fold->stems, alias->stem) &&
		    aliases_are_related(alias->symbol, s->symbol))
			return alias->symbol->name;
	return s->symbol->name;
}

static void add_member(struct fold *fold, struct suspect *s, const struct fold_definition *d)
{
	uint32_t n_before = fold->added.n_items;
	if (fold->members->len == SYMBOLS_MAX_VARIANT ||
	    (d && intern_add(&fold->added, &d->identity) < n_before))
		return;
	g_array_append_vals(fold->members, &(struct member){NULL, s, d}, 1);
	fold->n_undefined += !d;
	if (s) {
		s->is_defined = d;
		g_hash_table_add(fold->stems, (char *)s->stem);
	}
}

static void add_with_code(struct fold *fold, const struct fold_definition *latest)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	for (const struct fold_definition *d = latest; d; d = d->next)
		g_ptr_array_add(all, (void *)d);
	for (guint i = all->len; i-- > 0;) {
		const struct fold_definition *d = all->pdata[i];
		struct suspect *own = NULL;
		for (size_t k = 0; k < fold->n_suspects && !own; k++) {
			struct suspect *s = &fold->suspects[k];
			if (!s->is_defined &&
			    (s->stem == d->identity.stem || s->source_name == d->identity.stem))
				own = s;
		}
		add_member(fold, own, d);
	}
}

static void add_without_code(struct fold *fold, struct suspect *s)
{
	GHashTable *lists = fold->folds->by_stem;
	const struct fold_definition *d =
		g_hash_table_lookup(lists, s->stem) ?: g_hash_table_lookup(lists, s->source_name);
	/* Several files may define a static function of this name. It does no harm to add them all,
	 * since only a call of the right one can lead here. A header may have an inline version of
	 * a function that is otherwise an alias, so an abstract definition proves nothing. */
	for (int i = 0; d && i < MAX_COMPARED; d = d->next, i++)
		if ((!d->is_local || s->symbol->binding == STB_LOCAL) &&
		    (!d->is_abstract || s->is_distinct))
			add_member(fold, s, d);
}

/* Returns whether a symbol without a definition is a function, given that DWARF describes the code
 * as `first`. mergefunc deletes the definitions of what it folds, and Rust has no aliases. clang
 * makes a destructor that does nothing an alias of its base class's. */
static bool is_function_anyway(const struct suspect *s, const struct member *first)
{
	bool is_plain = first->suspect && !aliases_is_mangled(first->suspect->stem);
	if (first->definition->is_rust)
		return s->is_distinct;
	return aliases_is_mangled(s->stem) && !is_plain && !aliases_is_destructor(s->stem);
}

static void find_members(struct fold *fold, const struct fold_definition *latest)
{
	add_with_code(fold, latest);
	for (size_t i = 0; i < fold->n_suspects; i++)
		if (!fold->suspects[i].is_defined)
			add_without_code(fold, &fold->suspects[i]);
	for (size_t i = 0; i < fold->n_suspects; i++) {
		struct suspect *s = &fold->suspects[i];
		if (!g_hash_table_contains(fold->stems, s->stem) &&
		    (latest ? is_function_anyway(s, (struct member *)fold->members->data)
			    : s->is_distinct))
			add_member(fold, s, NULL);
	}
	for (guint i = 0; i < fold->members->len; i++) {
		struct member *m = &g_array_index(fold->members, struct member, i);
		m->name = m->suspect ? public_name(fold, m->suspect) : m->definition->function.name;
	}
}

/* Returns the name that stands for all the members, or NULL if they are only one function. */
static char *list_names(const struct fold *fold)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
	size_t n_spare = fold->n_undefined;
	for (guint i = 0; i < fold->members->len; i++) {
		const struct member *m = &g_array_index(fold->members, struct member, i);
		/* DWARF may spell a name otherwise than the symbol does, as gcc's does a lambda's.
		 */
		if (!m->suspect && n_spare && !m->definition->variant)
			n_spare--;
		else if (!m->suspect || g_hash_table_add(listed, (void *)m->suspect))
			g_ptr_array_add(names, symbol_strip_clone(m->name));
	}
	if (names->len < 2)
		return NULL;
	g_ptr_array_sort(names, compare_strings);
	GString *list = g_string_new(names->pdata[0]);
	for (guint i = 1; i < MIN(names->len, SYMBOL_MAX_LISTED); i++)
		g_string_append_printf(list, SYMBOL_SEPARATOR "%s", (char *)names->pdata[i]);
	if (names->len > SYMBOL_MAX_LISTED)
		g_string_append_printf(list, SYMBOL_SEPARATOR "%u more",
				       names->len - SYMBOL_MAX_LISTED);
	return g_string_free(list, FALSE);
}

static void note_callee(struct folds *f, struct fold_identity identity, uint64_t callee)
{
	gpointer key = GUINT_TO_POINTER(intern_add(&f->identities, &identity));
	g_hash_table_insert(
		f->callees, key,
		GSIZE_TO_POINTER(g_hash_table_contains(f->callees, key) ? AMBIGUOUS : callee));
}

static struct builder_variant make_variant(const struct fold *fold, size_t index)
{
	struct builder *b = fold->folds->builder;
	const struct member *m = &g_array_index(fold->members, struct member, index);
	const struct fold_definition *d = m->definition;
	bool has_code = d && d->scope;
	/* mergefunc sends the callers of the function that it deletes to the one that it keeps, and
	 * their DWARF then names that one. */
	if (!has_code || !fold->n_undefined)
		note_callee(fold->folds, d ? d->identity : (struct fold_identity){m->suspect->stem},
			    symbols_in_variant(fold->entry, index + 1));
	if (has_code) {
		builder_rename(b, d->scope, m->name);
		return (struct builder_variant){d->scope, true, d->lines};
	}
	struct builder_function function = d ? d->function : (struct builder_function){0};
	function.name = m->name;
	return (struct builder_variant){.scope = builder_add_function(b, fold->entry, &function)};
}

/* Adds a struct builder_fold to `made` if there are several functions at the address. */
static void make_fold(struct folds *f, gpointer entry, GHashTable *made)
{
	GArray *group = g_hash_table_lookup(f->suspects, entry);
	g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct member));
	g_autoptr(GHashTable) stems = g_hash_table_new(NULL, NULL);
	struct fold fold = {
		.folds = f,
		.entry = GPOINTER_TO_SIZE(entry),
		.suspects = group ? (struct suspect *)group->data : NULL,
		.n_suspects = group ? group->len : 0,
		.members = members,
		.added = INTERN_INIT(struct fold_identity),
		.stems = stems,
	};
	find_members(&fold, g_hash_table_lookup(f->by_entry, entry));
	intern_clear(&fold.added);
	g_autofree char *name = list_names(&fold);
	if (!name || fold.entry >> SYMBOLS_VARIANT_SHIFT)
		return;
	struct builder_fold *result =
		g_malloc(sizeof(*result) + members->len * sizeof(*result->variants));
	result->scope =
		builder_add_function(f->builder, fold.entry, &(struct builder_function){name});
	result->n_variants = members->len;
	for (size_t i = 0; i < members->len; i++)
		result->variants[i] = make_variant(&fold, i);
	g_hash_table_insert(made, entry, result);
}

static void add_calls(const struct folds *f, GHashTable *made)
{
	for (guint i = 0; i < f->calls->len; i++) {
		const struct call *call = &g_array_index(f->calls, struct call, i);
		uint64_t callee = GPOINTER_TO_SIZE(
			g_hash_table_lookup(f->callees, GUINT_TO_POINTER(call->callee)));
		if (!callee || callee == AMBIGUOUS)
			continue;
		/* Where the caller is folded too, each of its variants has calls of its own. */
		bool is_folded =
			g_hash_table_contains(made, GSIZE_TO_POINTER(call->caller->scope->entry));
		uint32_t variant = is_folded ? MAX(call->caller->variant, 1) : 0;
		builder_add_call(f->builder, symbols_in_variant(call->address, variant), callee);
	}
}

void folds_finish(struct folds *f)
{
	if (f->definitions->len && !f->stems)
		index_suspects(f);
	g_autoptr(GHashTable) made = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	GHashTableIter all;
	gpointer entry, latest;
	for (g_hash_table_iter_init(&all, f->suspects); g_hash_table_iter_next(&all, &entry, NULL);)
		make_fold(f, entry, made);
	for (g_hash_table_iter_init(&all, f->by_entry);
	     g_hash_table_iter_next(&all, &entry, &latest);)
		if (((struct fold_definition *)latest)->next &&
		    !g_hash_table_contains(f->suspects, entry))
			make_fold(f, entry, made);
	builder_fold(f->builder, made);
	add_calls(f, made);
}

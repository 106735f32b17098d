#include "elf/names/debug_names.h"

#include <dwarf.h>

#include "elf/names/aliases.h"

/* How many references or enclosing scopes are followed. In a damaged file they may form a loop. */
#define MAX_STEPS 32

struct debug_names {
	struct builder *builder;
	Dwarf_Die *skeleton;
	GHashTable *paths;     /* Maps the pointer to a file name inside libdw to the full path. */
	GHashTable *stems;     /* Maps the pointer to a name inside libdw to its stem. */
	GHashTable *qualified; /* Maps a declaration's address to its qualified name. */
	/* A DWARF entry has no link to its parent, and libdw finds the parent by searching the
	 * whole unit. So the first lookup in a unit indexes all of its parents, and this set holds
	 * the units that have been indexed. */
	GHashTable *indexed_units;
	GHashTable *parents; /* Maps an entry's address to that of its enclosing scope. */
};

struct debug_names *debug_names_new(struct builder *b, Dwarf_Die *skeleton)
{
	struct debug_names *n = g_new(struct debug_names, 1);
	*n = (struct debug_names){
		.builder = b,
		.skeleton = skeleton,
		.paths = g_hash_table_new(NULL, NULL),
		.stems = g_hash_table_new(NULL, NULL),
		.qualified = g_hash_table_new(NULL, NULL),
		.indexed_units = g_hash_table_new(NULL, NULL),
		.parents = g_hash_table_new(NULL, NULL),
	};
	return n;
}

void debug_names_free(struct debug_names *n)
{
	if (!n)
		return;
	g_hash_table_unref(n->paths);
	g_hash_table_unref(n->stems);
	g_hash_table_unref(n->qualified);
	g_hash_table_unref(n->indexed_units);
	g_hash_table_unref(n->parents);
	g_free(n);
}

/* Normalises a path, so that "a/../x.h" and "b/../x.h" are recognised as the same file. */
static char *tidy_path(const char *path)
{
	if (g_path_is_absolute(path))
		return g_canonicalize_filename(path, "/");
	if (g_str_has_prefix(path, "../"))
		return g_strdup(path);
	g_autofree char *rooted = g_canonicalize_filename(path, "/");
	return g_strdup(rooted + 1);
}

const char *debug_names_path(struct debug_names *n, Dwarf_Die *unit, const char *file)
{
	if (!file)
		return "";
	const char *known = g_hash_table_lookup(n->paths, file);
	if (known)
		return known;

	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	/* Distributions make the compilation folder relative, and libdw has already prefixed some
	 * names with it. */
	bool is_whole = !folder || !*folder || g_path_is_absolute(file) ||
			(g_str_has_prefix(file, folder) && file[strlen(folder)] == '/');
	g_autofree char *joined = is_whole ? g_strdup(file) : g_build_filename(folder, file, NULL);
	g_autofree char *tidy = tidy_path(joined);
	const char *path = builder_string(n->builder, tidy);
	g_hash_table_insert(n->paths, (char *)file, (char *)path);
	return path;
}

bool debug_names_line_table(Dwarf_Die *unit, struct line_table *ret)
{
	if (dwarf_getsrclines(unit, &ret->lines, &ret->n_lines) == 0)
		return dwarf_getsrcfiles(unit, &ret->files, &ret->n_files) == 0;
	/* libdw takes a skeleton of DWARF 4 that has children for a split unit, which has no lines.
	 */
	Dwarf_Attribute attribute;
	Dwarf_Off offset, next;
	Dwarf_CU *cu = unit->cu;
	return dwarf_hasattr(unit, DW_AT_GNU_dwo_id) &&
	       dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) == 0 &&
	       dwarf_next_lines(dwarf_cu_getdwarf(cu), offset, &next, &cu, &ret->files,
				&ret->n_files, &ret->lines, &ret->n_lines) == 0;
}

/* dwarf_decl_file() is not used because it treats file 0 as no file, whereas in DWARF 5 that is the
 * unit's main file. */
const char *debug_names_file(struct debug_names *n, Dwarf_Attribute *attribute)
{
	Dwarf_Word index;
	Dwarf_Die unit;
	Dwarf_Half version;
	struct line_table table;
	if (dwarf_formudata(attribute, &index) != 0 ||
	    !dwarf_cu_die(n->skeleton ? n->skeleton->cu : attribute->cu, &unit, &version, NULL,
			  NULL, NULL, NULL, NULL) ||
	    (index == 0 && version < 5) || !debug_names_line_table(&unit, &table))
		return "";
	return debug_names_path(n, &unit, dwarf_filesrc(table.files, index, NULL, NULL));
}

static bool is_class(int tag)
{
	return tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

/* `owner` is the nearest namespace, class or function around the children of `parent`, or NULL. */
static void index_children(struct debug_names *n, Dwarf_Die *parent, void *owner, unsigned depth)
{
	Dwarf_Die die;
	if (depth > DEBUG_MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_lexical_block) {
			index_children(n, &die, owner, depth + 1);
		} else if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || is_class(tag)) {
			if (owner)
				g_hash_table_insert(n->parents, die.addr, owner);
			index_children(n, &die, die.addr, depth + 1);
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

static bool find_parent(struct debug_names *n, Dwarf_Die *die, Dwarf_Die *ret)
{
	Dwarf_Die unit;
	if (g_hash_table_add(n->indexed_units, die->cu) && dwarf_diecu(die, &unit, NULL, NULL))
		index_children(n, &unit, NULL, 0);
	void *parent = g_hash_table_lookup(n->parents, die->addr);
	return parent && dwarf_die_addr_die(dwarf_cu_getdwarf(die->cu), parent, ret);
}

/* Follows references back to the entry's first declaration, since only that one is nested inside
 * its namespace or class. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	for (int i = 0; i < MAX_STEPS; i++) {
		Dwarf_Attribute attribute;
		Dwarf_Die next;
		if ((!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
		     !dwarf_attr(&die, DW_AT_specification, &attribute)) ||
		    !dwarf_formref_die(&attribute, &next))
			break;
		die = next;
	}
	return die;
}

static const char *name_of_scope(Dwarf_Die *scope, const char *inner_name)
{
	const char *name = dwarf_diename(scope);
	if (name)
		return name;
	if (dwarf_tag(scope) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return g_str_has_prefix(inner_name, "operator()") ? "{lambda}" : "{unnamed type}";
}

static const char *qualified_name(struct debug_names *n, Dwarf_Die *function, const char *name)
{
	Dwarf_Die die = declaration_of(*function);
	void *key = die.addr;
	const char *known = g_hash_table_lookup(n->qualified, key);
	if (known)
		return known;

	g_autoptr(GString) text = g_string_new(name);
	Dwarf_Die parent;
	for (int i = 0; i < MAX_STEPS && find_parent(n, &die, &parent); i++) {
		g_string_prepend(text, "::");
		g_string_prepend(text, name_of_scope(&parent, text->str + 2));
		die = declaration_of(parent);
	}
	const char *qualified = builder_string(n->builder, text->str);
	g_hash_table_insert(n->qualified, key, (char *)qualified);
	return qualified;
}

static const char *linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)
			?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
}

static const char *name_of_function(struct debug_names *n, Dwarf_Die *die, bool qualify)
{
	const char *name = dwarf_diename(die);
	/* C has linkage names only for renamed symbols, such as glibc's internal "__GI_memcpy". */
	if (name && !qualify)
		return name;
	return linkage_name(die) ?: name ? qualified_name(n, die, name) : NULL;
}

struct fold_identity debug_names_identify(struct debug_names *n, Dwarf_Die *die, bool qualify)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line = 0;
	bool is_local = !dwarf_hasattr_integrate(die, DW_AT_external);
	if (is_local)
		dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute), &line);
	const char *name = linkage_name(die);
	/* With -gline-tables-only, clang gives a function only the last part of its name. */
	if (!name && (!is_local || line) && (name = dwarf_diename(die)) && qualify && is_local)
		name = qualified_name(n, die, name);
	if (!name)
		return (struct fold_identity){""};
	const char *stem = g_hash_table_lookup(n->stems, name);
	if (!stem) {
		stem = aliases_stem(n->builder, name);
		g_hash_table_insert(n->stems, (char *)name, (char *)stem);
	}
	return (struct fold_identity){stem, line};
}

void debug_names_describe(struct debug_names *n, Dwarf_Die *die, bool qualify,
			  struct builder_function *function)
{
	if (!function->name)
		function->name = name_of_function(n, die, qualify);
	Dwarf_Attribute attribute;
	function->file =
		debug_names_file(n, dwarf_attr_integrate(die, DW_AT_decl_file, &attribute));
	Dwarf_Word line = 0;
	dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute), &line);
	function->first_line = (uint32_t)line;
}

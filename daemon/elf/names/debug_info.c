#include "elf/names/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "elf/file/elf_file.h"
#include "elf/names/debug_names.h"
#include "elf/names/fold_lines.h"
#include "elf/names/line_checksums.h"
#include "elf/split/split_unit.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dwarf, dwarf_end)

/* libdw keeps every line table that it has read, at about 100 bytes a row, until dwarf_end(). To
 * bound memory use, units are read in batches of about this many rows, each with a new Dwarf. */
#define LINES_PER_BATCH 500000

struct span {
	uint64_t start, end;
};

/* The code around a DWARF entry. Both are NULL outside of functions that have code. */
struct place {
	struct fold_definition *function;
	const struct symbols_scope *scope; /* The function, or a call that is inlined into it. */
	bool is_folded_away; /* The function has no code, and may have been folded into another. */
};

struct walk {
	const struct debug_files *files;
	const struct split_unit *split; /* Set while the entries of a split unit are read. */
	int n_missing;                  /* The split units that the files lack. */
	struct builder *builder;
	const struct symtab *symtab;
	struct debug_names *names;
	Elf_Data *line_tables; /* All of .debug_line, or NULL. */
	GArray *code;          /* The spans of the executable sections. */
	struct folds *folds;
	GArray *ranges;      /* The struct fold_range of the current unit. */
	GArray *others;      /* Those of its functions that fold_lines_add() wants. */
	bool has_variants;   /* The current unit has a function at the address of another. */
	int language;        /* That of the current unit. */
	bool has_namespaces; /* True unless the current unit is written in C. */
	size_t n_lines;      /* The number of line table rows read in this batch. */
	bool found_code;
};

static GArray *find_code(Elf *elf)
{
	GArray *code = g_array_new(FALSE, FALSE, sizeof(struct span));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		struct span span = {header.sh_addr, header.sh_addr + header.sh_size};
		g_array_append_val(code, span);
	}
	return code;
}

/* Returns true if the span lies in an executable section. The DWARF of code that the linker
 * discarded stays behind, at address 0, 1 or -1. */
static bool is_live(const struct walk *w, const struct span *span)
{
	for (size_t i = 0; i < w->code->len; i++) {
		const struct span *code = &g_array_index(w->code, struct span, i);
		if (code->start <= span->start && span->start < span->end && span->end <= code->end)
			return true;
	}
	return false;
}

struct span_list {
	const struct walk *walk;
	GArray *spans;
};

static void take_span(void *context, uint64_t start, uint64_t end)
{
	struct span_list *list = context;
	struct span span = {start, end};
	if (is_live(list->walk, &span))
		g_array_append_val(list->spans, span);
}

static bool read_address(const struct walk *w, Dwarf_Attribute *attribute, uint64_t *ret)
{
	return w->split ? split_unit_address(w->split, attribute, ret)
			: dwarf_formaddr(attribute, ret) == 0;
}

static GArray *live_spans(const struct walk *w, Dwarf_Die *die)
{
	struct span_list list = {w, g_array_new(FALSE, FALSE, sizeof(struct span))};
	Dwarf_Addr base, start, end;
	if (w->split)
		split_unit_ranges(w->split, die, take_span, &list);
	else
		for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
			take_span(&list, start, end);
	return list.spans;
}

static void add_spans(struct walk *w, struct place place, const GArray *spans)
{
	uint32_t variant = place.function->variant;
	for (size_t i = 0; i < spans->len; i++) {
		const struct span *span = &g_array_index(spans, struct span, i);
		builder_add_range(w->builder, SOURCE_DWARF, place.scope,
				  symbols_in_variant(span->start, variant),
				  symbols_in_variant(span->end, variant));
		struct fold_range range = {span->start, span->end, place.scope, place.function};
		g_array_append_val(w->ranges, range);
	}
	w->found_code = true;
}

static struct fold_definition identify(struct walk *w, Dwarf_Die *die)
{
	/* The assembler describes each alias as a function. */
	if (w->language == DW_LANG_Mips_Assembler)
		return (struct fold_definition){.identity.stem = ""};
	return (struct fold_definition){
		.identity = debug_names_identify(w->names, die, w->has_namespaces),
		.is_local = !dwarf_hasattr_integrate(die, DW_AT_external),
		.is_abstract = dwarf_hasattr(die, DW_AT_inline),
		.is_rust = w->language == DW_LANG_Rust,
	};
}

static void describe(struct walk *w, Dwarf_Die *die, struct builder_function *function)
{
	debug_names_describe(w->names, die, w->has_namespaces, function);
	function->name = builder_string(w->builder, function->name);
}

static struct place add_without_code(struct walk *w, Dwarf_Die *die)
{
	struct fold_definition definition = identify(w, die);
	if (!folds_suspect(w->folds, definition.identity.stem))
		return (struct place){0};
	describe(w, die, &definition.function);
	folds_define_without_code(w->folds, &definition);
	if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return (struct place){0};
	g_array_append_val(w->others, definition.function);
	return (struct place){.is_folded_away = true};
}

static struct place add_function(struct walk *w, Dwarf_Die *die)
{
	if (dwarf_hasattr(die, DW_AT_declaration))
		return (struct place){0};
	g_autoptr(GArray) spans = live_spans(w, die);
	if (spans->len == 0)
		return add_without_code(w, die);
	/* A function that is split into a hot and a cold part lists the part with its entry point
	 * first. Every unit that had a copy of an inline function describes the one copy that the
	 * linker kept, so only the first description is used. */
	uint64_t entry = g_array_index(spans, struct span, 0).start;
	struct fold_definition found = identify(w, die);
	struct fold_definition *definition = folds_define(w->folds, entry, &found);
	if (!definition)
		return (struct place){0};
	w->has_variants |= definition->variant > 0;

	describe(w, die, &definition->function);
	struct builder_function function = definition->function;
	function.name = symtab_name_at(w->symtab, entry) ?: function.name;
	definition->scope = builder_add_function(w->builder, entry, &function);
	struct place place = {definition, definition->scope};
	add_spans(w, place, spans);
	return place;
}

static struct place add_inlined(struct walk *w, Dwarf_Die *die, struct place place)
{
	struct builder_function function = {0};
	debug_names_describe(w->names, die, w->has_namespaces, &function);
	if (place.is_folded_away) {
		g_array_append_val(w->others, function);
		return place;
	}
	Dwarf_Attribute attribute;
	const char *call_file =
		debug_names_file(w->names, dwarf_attr(die, DW_AT_call_file, &attribute));
	Dwarf_Word call_line = 0;
	dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &call_line);

	place.scope = builder_add_inlined(w->builder, place.scope, &function, call_file,
					  (uint32_t)call_line);
	g_autoptr(GArray) spans = live_spans(w, die);
	add_spans(w, place, spans);
	return place;
}

static void add_call(struct walk *w, Dwarf_Die *die, const struct fold_definition *caller)
{
	/* Before DWARF 5, call sites were a GNU extension with other attributes. */
	Dwarf_Attribute origin, return_pc;
	Dwarf_Die callee;
	Dwarf_Addr address;
	if (!dwarf_formref_die(dwarf_attr(die, DW_AT_call_origin, &origin)
				       ?: dwarf_attr(die, DW_AT_abstract_origin, &origin),
			       &callee) ||
	    dwarf_tag(&callee) != DW_TAG_subprogram ||
	    !read_address(w,
			  dwarf_attr(die, DW_AT_call_return_pc, &return_pc)
				  ?: dwarf_attr(die, DW_AT_low_pc, &return_pc),
			  &address) ||
	    !is_live(w, &(struct span){address - 1, address}))
		return;
	struct fold_identity identity = debug_names_identify(w->names, &callee, w->has_namespaces);
	if (*identity.stem)
		folds_add_call(w->folds, caller, address, identity);
}

/* Adds the functions and calls beneath `parent`, which are at `place`. */
static void add_children(struct walk *w, Dwarf_Die *parent, struct place place, unsigned depth)
{
	Dwarf_Die die;
	if (depth > DEBUG_MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			add_children(w, &die, add_function(w, &die), depth + 1);
			break;
		case DW_TAG_inlined_subroutine:
			if (place.scope || place.is_folded_away)
				add_children(w, &die, add_inlined(w, &die, place), depth + 1);
			break;
		case DW_TAG_call_site:
		case DW_TAG_GNU_call_site:
			if (place.scope)
				add_call(w, &die, place.function);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			add_children(w, &die, place, depth + 1);
			break;
		default:
			break;
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

/* Adds the unit's line table, clipping each row to the unit's spans. The clipping is needed because
 * libdw sorts rows by address: an empty row at the very end of a sequence comes after the end
 * marker, and would seem to reach to the next sequence. */
static void add_lines(struct walk *w, Dwarf_Die *unit, GArray *spans)
{
	struct line_table table;
	if (!debug_names_line_table(unit, &table))
		return;
	Dwarf_Lines *lines = table.lines;
	w->n_lines += table.n_lines;
	g_array_sort(spans, compare_spans);

	size_t first_span = 0;
	for (size_t i = 0; i + 1 < table.n_lines; i++) {
		Dwarf_Line *row = dwarf_onesrcline(lines, i);
		Dwarf_Addr start, end;
		bool is_end_mark;
		int number;
		if (dwarf_lineaddr(row, &start) != 0 ||
		    dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &end) != 0 || start == end ||
		    dwarf_lineendsequence(row, &is_end_mark) != 0 || is_end_mark ||
		    dwarf_lineno(row, &number) != 0)
			continue;
		while (first_span < spans->len &&
		       g_array_index(spans, struct span, first_span).end <= start)
			first_span++;
		if (first_span == spans->len)
			return;
		const struct span *span = &g_array_index(spans, struct span, first_span);
		if (start < span->start)
			continue;
		const char *file = debug_names_path(w->names, unit, dwarf_linesrc(row, NULL, NULL));
		builder_add_line(w->builder, start, MIN(end, span->end), file, (uint32_t)number);
		w->found_code = true;
	}
}

static void add_checksums(struct walk *w, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	Dwarf_Files *files;
	size_t n_files;
	if (!w->line_tables || !w->line_tables->d_buf ||
	    dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0 ||
	    dwarf_getsrcfiles(unit, &files, &n_files) != 0)
		return;
	struct cursor table = cursor_make(w->line_tables->d_buf, w->line_tables->d_size);
	cursor_bytes(&table, offset);
	g_autoptr(GArray) sums = line_checksums_read(table);
	for (size_t i = 0; i < MIN(sums->len, n_files); i++)
		builder_add_checksum(
			w->builder,
			debug_names_path(w->names, unit, dwarf_filesrc(files, i, NULL, NULL)),
			g_array_index(sums, uint64_t, i));
}

static void add_entries(struct walk *w, Dwarf_Die *root)
{
	w->language = dwarf_srclang(root);
	w->has_namespaces = w->language != DW_LANG_C && w->language != DW_LANG_C89 &&
			    w->language != DW_LANG_C99 && w->language != DW_LANG_C11;
	add_children(w, root, (struct place){0}, 0);
}

/* Returns false if the skeleton's split unit is missing. */
static bool add_split_entries(struct walk *w, Dwarf_Die *skeleton)
{
	auto_free(split_unit) split = split_unit_open(w->files->split, w->files->debug, skeleton);
	if (!split)
		return false;
	auto_free(debug_names) names = debug_names_new(w->builder, skeleton);
	struct debug_names *outer_names = w->names;
	w->names = names;
	w->split = split;
	add_entries(w, split_unit_root(split));
	w->names = outer_names;
	w->split = NULL;
	return true;
}

static void add_unit(struct walk *w, Dwarf_Die *unit)
{
	bool is_skeleton = split_id_of(unit);
	if (!is_skeleton && dwarf_srclang(unit) == DW_LANG_Go &&
	    builder_has_source(w->builder, SOURCE_GO))
		return;
	/* A unit without code may still define functions that were folded into others. */
	g_autoptr(GArray) spans = live_spans(w, unit);
	w->has_variants = false;
	g_array_set_size(w->ranges, 0);
	g_array_set_size(w->others, 0);
	if (!is_skeleton || !add_split_entries(w, unit)) {
		/* clang can keep a summary of the inlined calls in the skeleton. */
		add_entries(w, unit);
		w->n_missing += is_skeleton && spans->len > 0 && w->ranges->len == 0;
	}
	if (spans->len == 0)
		return;

	struct builder_lines lines = {.first = builder_n_lines(w->builder)};
	add_lines(w, unit, spans);
	lines.end = builder_n_lines(w->builder);
	for (guint i = 0; i < w->ranges->len; i++)
		g_array_index(w->ranges, struct fold_range, i).definition->lines = lines;
	if (w->has_variants || w->others->len > 0)
		fold_lines_add(w->builder, w->names, unit, w->ranges, w->others);
	add_checksums(w, unit);
}

/* Adds the units from *offset on. Returns false after the last one. */
static bool add_batch(struct walk *w, Dwarf_Off *offset)
{
	Elf *debug = w->files->debug, *alt = w->files->alt;
	g_autoptr(Dwarf) shared = alt ? dwarf_begin_elf(alt, DWARF_C_READ, NULL) : NULL;
	g_autoptr(Dwarf) dwarf = dwarf_begin_elf(debug, DWARF_C_READ, NULL);
	if (!dwarf || (alt && !shared))
		return false;
	if (shared)
		dwarf_setalt(dwarf, shared);
	auto_free(debug_names) names = debug_names_new(w->builder, NULL);
	w->names = names;
	/* If the section was compressed, dwarf_begin_elf() has decompressed it. */
	w->line_tables = elf_getdata(elf_file_section(debug, ".debug_line"), NULL);

	for (w->n_lines = 0; w->n_lines < LINES_PER_BATCH;) {
		Dwarf_Off next;
		size_t header_size;
		if (dwarf_nextcu(dwarf, *offset, &next, &header_size, NULL, NULL, NULL) != 0)
			return false;
		Dwarf_Die unit;
		if (dwarf_offdie(dwarf, *offset + header_size, &unit))
			add_unit(w, &unit);
		*offset = next;
	}
	return true;
}

int debug_info_add(const struct debug_files *files, const struct symtab *symtab,
		   struct folds *folds, struct builder *b)
{
	G_GNUC_UNUSED g_autoptr(GPtrArray) inflated =
		elf_file_inflate_zstd(files->debug, ".debug_");
	G_GNUC_UNUSED g_autoptr(GPtrArray) inflated_alt =
		elf_file_inflate_zstd(files->alt, ".debug_");
	g_autoptr(GArray) code = find_code(files->debug);
	g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct fold_range));
	g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(struct builder_function));
	struct walk w = {.files = files,
			 .builder = b,
			 .symtab = symtab,
			 .code = code,
			 .folds = folds,
			 .ranges = ranges,
			 .others = others};
	Dwarf_Off offset = 0;
	while (add_batch(&w, &offset))
		continue;
	return w.found_code ? w.n_missing : -ENODATA;
}

/* Each Go function has tables that map its addresses to a file, a line and an inlined call. A value
 * in the last table is an index into the function's list of inlined calls, or -1 for its own code.
 * An inlined call records the address of an instruction that has the position of the call site.
 * Looking up that address in the same three tables gives the call's file, line and caller. */
#include "elf/names/go_names.h"

#include "elf/go/module.h"

/* The decoded tables of the current function. The arrays hold struct go_run, and are reused for the
 * next function. */
struct reader {
	const struct pclntab *table;
	struct builder *builder;
	struct go_function function;
	GArray *files, *lines, *calls;
};

static const char *file_at(const struct reader *r, uint64_t address)
{
	return pclntab_file(r->table, &r->function, pclntab_value(r->files, address));
}

static uint32_t line_at(const struct reader *r, uint64_t address)
{
	int32_t line = pclntab_value(r->lines, address);
	return MAX(line, 0);
}

static void add_lines(const struct reader *r)
{
	size_t n_file = 0, n_line = 0;
	while (n_file < r->files->len && n_line < r->lines->len) {
		const struct go_run *file = &g_array_index(r->files, struct go_run, n_file);
		const struct go_run *line = &g_array_index(r->lines, struct go_run, n_line);
		uint64_t end = MIN(file->end, line->end);
		if (line->value > 0)
			builder_add_line(r->builder, MAX(file->start, line->start), end,
					 pclntab_file(r->table, &r->function, file->value),
					 line->value);
		n_file += file->end == end;
		n_line += line->end == end;
	}
}

/* Returns the scope of an inlined call, and creates it on first use. `inside` is an address in the
 * inlined function's own code. A call that is damaged or nested too deeply gets the real function's
 * scope, which `scopes` holds under -1. */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it. */
static const struct symbols_scope *scope_of(const struct reader *r, GHashTable *scopes,
					    int32_t call, uint64_t inside, int depth)
{
	const struct symbols_scope *scope = g_hash_table_lookup(scopes, GINT_TO_POINTER(call));
	struct go_inlined inlined;
	if (scope)
		return scope;
	if (depth == SYMBOLS_MAX_FRAMES || !pclntab_inlined(r->table, &r->function, call, &inlined))
		return g_hash_table_lookup(scopes, GINT_TO_POINTER(-1));

	uint64_t site = inlined.call_address;
	const struct symbols_scope *caller =
		scope_of(r, scopes, pclntab_value(r->calls, site), site, depth + 1);
	struct builder_function function = {inlined.name, file_at(r, inside), inlined.start_line};
	scope = builder_add_inlined(r->builder, caller, &function, file_at(r, site),
				    line_at(r, site));
	g_hash_table_insert(scopes, GINT_TO_POINTER(call), (void *)scope);
	return scope;
}

static void add_scopes(const struct reader *r)
{
	const struct go_function *f = &r->function;
	uint64_t own = f->start; /* The first instruction that is not part of an inlined call. */
	for (size_t i = 0; i < r->calls->len; i++)
		if (g_array_index(r->calls, struct go_run, i).value < 0) {
			own = g_array_index(r->calls, struct go_run, i).start;
			break;
		}
	struct builder_function function = {f->name, file_at(r, own),
					    f->start_line ?: line_at(r, own)};
	const struct symbols_scope *scope = builder_add_function(r->builder, f->start, &function);
	builder_add_range(r->builder, SOURCE_GO, scope, f->start,
			  g_array_index(r->lines, struct go_run, r->lines->len - 1).end);

	g_autoptr(GHashTable) scopes = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(scopes, GINT_TO_POINTER(-1), (void *)scope);
	for (size_t i = 0; i < r->calls->len; i++) {
		const struct go_run *run = &g_array_index(r->calls, struct go_run, i);
		if (run->value >= 0)
			builder_add_range(r->builder, SOURCE_GO,
					  scope_of(r, scopes, run->value, run->start, 0),
					  run->start, run->end);
	}
}

void go_names_add(Elf *object, struct builder *b)
{
	struct segments segments;
	struct pclntab t;
	if (segments_init(&segments, object) < 0 || !go_module_find(&segments, &t))
		return;
	g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct go_run));
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct go_run));
	g_autoptr(GArray) calls = g_array_new(false, false, sizeof(struct go_run));
	struct reader r = {
		.table = &t, .builder = b, .files = files, .lines = lines, .calls = calls};
	for (uint32_t index = 0; pclntab_next(&t, &index, &r.function);) {
		pclntab_runs(&t, &r.function, r.function.file_table, files);
		pclntab_runs(&t, &r.function, r.function.line_table, lines);
		pclntab_runs(&t, &r.function, r.function.inline_table, calls);
		/* An entry without lines is C code that Go's linker took in. The table lists such
		 * code by section and not by function, so it is skipped. */
		if (lines->len) {
			add_scopes(&r);
			add_lines(&r);
		}
	}
}

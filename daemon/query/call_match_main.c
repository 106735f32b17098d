/* profd-match functions MAX_OUTPUT_BYTES GLOB...: finds the functions whose calls are to be
 * counted, by the names that reports give them. The daemon runs it through
 * track/elf_client/elf_helper.h, and track/calls/call_plan.c reads the answer.
 *
 * The input is a symbol file. The output is a JSON object:
 *   globs      a bit for each glob that matches anything
 *   total      how many functions match
 *   functions  up to MAX_LISTED, each with name, address, size, whether it is also inlined,
 *              and "folded", the list of the functions that share its code, if any do
 *   inlined    the names of some functions that match, but have no code of their own */
#include <jansson.h>

#include "base/log.h"
#include "base/os/sandbox.h"
#include "base/text/call_glob.h"
#include "query/model/demangle.h"
#include "query/query_sandbox.h"
#include "store/symbols/symbols_format.h"

#define MAX_LISTED 256

/* A function together with its clones and inlined copies. */
struct kin {
	char *name; /* The demangled name, or NULL if no glob matches. */
	bool is_inlined, has_entry;
};

struct entry {
	const struct kin *kin;
	uint64_t address, size;
	const char
		*folded; /* The name that stands for all the functions at the address, or NULL. */
};

struct search {
	char **globs;
	const char *object;
	GHashTable *kins; /* By symbol and source file. */
	GArray *entries;
	/* Maps an address to the name of the folded functions there, until one of them matches. */
	GHashTable *folds;
	uint64_t matched_globs;
};

static void kin_free(gpointer data)
{
	struct kin *kin = data;
	g_free(kin->name);
	g_free(kin);
}

static bool is_go(const struct symbols_scope *scope)
{
	return g_str_has_suffix(scope->file, ".go");
}

static struct kin *find_kin(struct search *s, const struct symbols_scope *scope)
{
	g_autofree char *symbol =
		is_go(scope) ? g_strdup(scope->name) : symbol_strip_clone(scope->name);
	g_autofree char *key = g_strconcat(symbol, "\n", scope->file, NULL);
	struct kin *kin = g_hash_table_lookup(s->kins, key);
	if (kin)
		return kin;
	kin = g_new0(struct kin, 1);
	g_hash_table_insert(s->kins, g_steal_pointer(&key), kin);
	g_autofree char *name = demangle(symbol);
	for (unsigned i = 0; s->globs[i]; i++)
		if (g_str_equal(s->globs[i], symbol) ||
		    call_glob_matches(s->globs[i], name, scope->file, s->object)) {
			s->matched_globs |= UINT64_C(1) << i;
			kin->name = kin->name ?: g_strdup(name);
		}
	return kin;
}

/* Whether the scope is a piece that the compiler split off a function. Only some calls enter such a
 * piece, and those have already entered the function itself, so it must not be counted. */
static bool is_piece(const struct symbols_scope *scope)
{
	if (is_go(scope))
		return false;
	g_autofree char *symbol = symbol_strip_clone(scope->name);
	const char *suffix = scope->name + strlen(symbol);
	return strstr(suffix, ".cold") || strstr(suffix, ".part");
}

static bool is_named(const struct symbols_scope *scope)
{
	return *scope->name && !g_str_has_suffix(scope->name, "@plt");
}

/* Variants come after all other rows. Those at one address get one probe between them. */
static void visit_entry(struct search *s, const struct symbols_scope *scope, bool is_variant)
{
	gpointer address = GSIZE_TO_POINTER(scope->entry);
	if (!is_variant && strstr(scope->name, SYMBOL_SEPARATOR) && !*scope->file) {
		g_hash_table_insert(s->folds, address, (char *)scope->name);
		return;
	}
	struct kin *kin = find_kin(s, scope);
	if (!kin->name || is_piece(scope))
		return;
	kin->has_entry = true;
	struct entry entry = {kin, scope->entry, 0, g_hash_table_lookup(s->folds, address)};
	if (!is_variant || g_hash_table_remove(s->folds, address))
		g_array_append_val(s->entries, entry);
}

/* Rows come in order of address. Marks the functions that are inlined at this row, sets the size of
 * the last entry if its code ends here, and adds an entry if a matching function starts here. */
static void visit_row(struct search *s, const struct symbols_row *row, bool scope_is_new)
{
	const struct symbols_scope *real = row->scope;
	for (; real && real->caller; real = real->caller)
		if (scope_is_new && is_named(real))
			find_kin(s, real)->is_inlined = true;

	struct entry *last = s->entries->len
				     ? &g_array_index(s->entries, struct entry, s->entries->len - 1)
				     : NULL;
	uint64_t address = symbols_without_variant(row->address);
	if (last && !last->size && (!real || real->entry != last->address))
		last->size = address - last->address;

	if (real && real->entry == address && is_named(real))
		visit_entry(s, real, address != row->address);
}

static int visit_rows(struct search *s, struct symbols *symbols)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (size_t block = 0; block < symbols_n_blocks(symbols); block++) {
		const struct symbols_row *rows;
		size_t n;
		int r = symbols_rows(symbols, block, &rows, &n);
		if (r < 0)
			return r;
		g_hash_table_remove_all(seen);
		for (size_t i = 0; i < n; i++)
			visit_row(s, &rows[i], g_hash_table_add(seen, (gpointer)rows[i].scope));
	}
	return 0;
}

static json_t *describe(const struct search *s)
{
	json_t *functions = json_array(), *inlined = json_array();
	for (guint i = 0; i < s->entries->len && i < MAX_LISTED; i++) {
		const struct entry *e = &g_array_index(s->entries, struct entry, i);
		g_autofree char *folded = e->folded ? demangle(e->folded) : NULL;
		json_array_append_new(
			functions, json_pack("{ss sI sI sb ss*}", "name", e->kin->name, "address",
					     (json_int_t)e->address, "size", (json_int_t)e->size,
					     "inlined", e->kin->is_inlined, "folded", folded));
	}
	GHashTableIter kins;
	g_hash_table_iter_init(&kins, s->kins);
	for (struct kin *kin; g_hash_table_iter_next(&kins, NULL, (gpointer *)&kin);)
		if (kin->name && !kin->has_entry && json_array_size(inlined) < MAX_LISTED)
			json_array_append_new(inlined, json_string(kin->name));
	return json_pack("{sI sI so so}", "globs", (json_int_t)s->matched_globs, "total",
			 (json_int_t)s->entries->len, "functions", functions, "inlined", inlined);
}

static int match(char **globs)
{
	auto_free(symbols) symbols = NULL;
	int r = symbols_open_fd(STDIN_FILENO, &symbols);
	if (r < 0)
		return r;
	g_autoptr(GHashTable) kins =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, kin_free);
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	g_autoptr(GHashTable) folds = g_hash_table_new(NULL, NULL);
	struct search s = {globs, symbols_info(symbols)->path, kins, entries, folds};
	if ((r = visit_rows(&s, symbols)) < 0)
		return r;
	json_auto_t *answer = describe(&s);
	return json_dumpfd(answer, STDOUT_FILENO, JSON_COMPACT) < 0 ? -EIO : 0;
}

int main(int argc, char *argv[])
{
	if (argc < 4 || argc > 3 + CALL_MAX_GLOBS || !g_str_equal(argv[1], "functions")) {
		log_error("This program is run by profd, and is of no use by itself.");
		return EINVAL;
	}
	return -(sandbox_drop_privileges() ?: confine(0, 0) ?: match(argv + 3));
}

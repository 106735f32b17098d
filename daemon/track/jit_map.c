#include "track/jit_map.h"

#include <stdlib.h>
#include <string.h>

#define OVERHEAD_BYTES 160 /* Of a code's struct, its strings and its tree node. */

struct jit_map {
	GTree *codes;   /* struct jit_code by itself, ordered by start; none overlap. */
	GQueue waiting; /* struct jit_entry: those later than the last look-up. */
	struct jit_budget *budget;
	size_t bytes;
	bool overflowed;
};

static void clear_entry(gpointer entry)
{
	g_free(((struct jit_entry *)entry)->name);
}

static void free_entry(gpointer entry)
{
	clear_entry(entry);
	g_free(entry);
}

GArray *jit_entries_new(void)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct jit_entry));
	g_array_set_clear_func(entries, clear_entry);
	return entries;
}

static gint compare_starts(gconstpointer a, gconstpointer b, gpointer unused)
{
	uint64_t x = ((const struct jit_code *)a)->start, y = ((const struct jit_code *)b)->start;
	return (x > y) - (x < y);
}

static void free_code(gpointer data)
{
	struct jit_code *code = data;
	g_ref_string_release(code->name);
	g_ref_string_release(code->file);
	g_free(code);
}

struct jit_map *jit_map_new(struct jit_budget *budget)
{
	struct jit_map *m = g_new0(struct jit_map, 1);
	m->codes = g_tree_new_full(compare_starts, NULL, free_code, NULL);
	m->budget = budget;
	return m;
}

void jit_map_free(struct jit_map *m)
{
	if (!m)
		return;
	m->budget->used_bytes -= m->bytes;
	g_tree_unref(m->codes);
	g_queue_clear_full(&m->waiting, free_entry);
	g_free(m);
}

static void charge(struct jit_map *m, ssize_t bytes)
{
	m->bytes += bytes;
	m->budget->used_bytes += bytes;
}

static ssize_t code_bytes(const struct jit_code *code)
{
	return (ssize_t)(OVERHEAD_BYTES + strlen(code->name) + strlen(code->file));
}

static ssize_t entry_bytes(const struct jit_entry *entry)
{
	return (ssize_t)(OVERHEAD_BYTES + (entry->name ? strlen(entry->name) : 0));
}

/* The code with the highest start below the address, or NULL. */
static struct jit_code *last_below(const struct jit_map *m, uint64_t address)
{
	GTreeNode *next = g_tree_lower_bound(m->codes, &(struct jit_code){.start = address});
	GTreeNode *node = next ? g_tree_node_previous(next) : g_tree_node_last(m->codes);
	return node ? g_tree_node_key(node) : NULL;
}

static struct jit_code *code_at(const struct jit_map *m, uint64_t address)
{
	struct jit_code *code = last_below(m, address + 1);
	return code && address < code->end ? code : NULL;
}

static struct jit_code *copy_code(const struct jit_code *like, uint64_t start, uint64_t end)
{
	struct jit_code *code = g_new(struct jit_code, 1);
	*code = (struct jit_code){start, end, g_ref_string_acquire(like->name),
				  g_ref_string_acquire(like->file), like->first_line};
	return code;
}

static void insert(struct jit_map *m, struct jit_code *code)
{
	if (m->budget->used_bytes >= m->budget->max_bytes) {
		m->overflowed = true;
		free_code(code);
		return;
	}
	charge(m, code_bytes(code));
	g_tree_insert(m->codes, code, code);
}

static void erase(struct jit_map *m, uint64_t start, uint64_t end)
{
	for (struct jit_code *code; (code = last_below(m, end)) && code->end > start;) {
		if (code->start < start) {
			if (code->end > end)
				insert(m, copy_code(code, end, code->end));
			code->end = start;
		} else if (code->end > end) {
			code->start = end; /* Its place in the order stays. */
		} else {
			charge(m, -code_bytes(code));
			g_tree_remove(m->codes, code);
		}
	}
}

/* V8 writes "JS:*name file:line:column", where the mark tells the compiler tier. Without it, a
 * function is one frame whichever tier ran it. Other runtimes' names stay as they are. */
static struct jit_code *parse_code(const struct jit_entry *entry)
{
	static GRegex *v8;
	if (!v8)
		v8 = g_regex_new("^(?:JS|LazyCompile|Function|Script|Eval|InterpretedFunction):"
				 "[~^+*]?'?((?:[gs]et )?\\S*) (.*?):(\\d+)(?::\\d+)?$",
				 G_REGEX_RAW, 0, NULL);

	struct jit_code *code = g_new(struct jit_code, 1);
	*code = (struct jit_code){.start = entry->start, .end = entry->end};
	g_autoptr(GMatchInfo) match = NULL;
	if (g_regex_match(v8, entry->name, 0, &match)) {
		g_auto(GStrv) parts = g_match_info_fetch_all(match);
		code->name = g_ref_string_new(*parts[1] ? parts[1] : "(anonymous)");
		code->file = g_ref_string_new(parts[2]);
		code->first_line = strtoul(parts[3], NULL, 10);
	} else {
		code->name = g_ref_string_new(entry->name);
		code->file = g_ref_string_new("");
	}
	return code;
}

static void apply(struct jit_map *m, const struct jit_entry *entry)
{
	const struct jit_code *moved = entry->name ? NULL : code_at(m, entry->moved_from);
	struct jit_code *code = entry->name ? parse_code(entry)
				: moved     ? copy_code(moved, entry->start, entry->end)
					    : NULL;
	if (moved)
		erase(m, moved->start, moved->end);
	/* With no room for the new name, the old one must still go. */
	erase(m, entry->start, entry->end);
	if (code)
		insert(m, code);
}

static void apply_until(struct jit_map *m, uint64_t time_ns)
{
	for (struct jit_entry *e; (e = g_queue_peek_head(&m->waiting)) && e->time_ns <= time_ns;) {
		charge(m, -entry_bytes(e));
		apply(m, e);
		free_entry(g_queue_pop_head(&m->waiting));
	}
}

void jit_map_add(struct jit_map *m, GArray *entries)
{
	for (guint i = 0; i < entries->len; i++) {
		struct jit_entry *entry = &g_array_index(entries, struct jit_entry, i);
		charge(m, entry_bytes(entry));
		g_queue_push_tail(&m->waiting, g_memdup2(entry, sizeof(*entry)));
		entry->name = NULL;
		apply_until(m, m->budget->used_bytes < m->budget->max_bytes ? 0 : UINT64_MAX);
	}
}

const struct jit_code *jit_map_find(struct jit_map *m, uint64_t address, uint64_t time_ns)
{
	apply_until(m, time_ns);
	return code_at(m, address);
}

bool jit_map_overflowed(const struct jit_map *m)
{
	return m->overflowed;
}

#include "runtime/perf_map/jit_map.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define OVERHEAD_BYTES 160 /* A struct code, its tree node, and malloc's overhead. */
#define WANTED_BYTES 32    /* The memory for one address in a hash table. */
#define MAX_WANTED 4096
/* All searches together may use a twentieth of a core, shared equally among the partial maps. A map
 * can save up its share for a while, since a process's first samples need several searches.
 *
 * The inherited maps have one share between them. If each had its own, every fork would bring new
 * savings, and a server that forks for each request would never run out. */
#define SEARCH_SLOWDOWN 20
#define SEARCH_SAVINGS_NS (60 * NSEC_PER_SEC)
/* While that share is used up, an inherited map follows only this much of its lists in a reading.
 * If they have grown by more, it forgets its names. */
#define FOLLOWED_IN_DEBT_BYTES (256 << 10)

struct code {
	/* An entry with no name records that the runtime has listed nothing in this range. */
	struct jit_code code;
	GList link;
	uint16_t text_size;
	bool has_run;
	char text[]; /* The name as it was listed, until the code is first found. */
};

struct jit_map {
	struct jit_budget *budget;
	GList link;
	size_t bytes;
	void *tree;  /* A tsearch() tree of struct code; no two overlap. */
	GQueue idle; /* The code that no sample has hit, oldest first. */
	GQueue run;  /* The code that samples have hit, least recently used first. */
	/* The struct jit_entry items that are newer than the last lookup, not yet applied. */
	GQueue waiting;
	bool is_partial; /* Names have been evicted. `waiting` is then empty. */
	bool is_inherited, searched_end_only;
	GHashTable *wanted; /* A set of addresses, or NULL. */
	uint64_t read_ns;
	int64_t next_search_ns;
};

static void charge(struct jit_map *m, ssize_t bytes)
{
	m->bytes += bytes;
	m->budget->used_bytes += bytes;
}

static ssize_t entry_bytes(const struct jit_entry *entry)
{
	return (ssize_t)(OVERHEAD_BYTES + (entry->name ? strlen(entry->name) : 0));
}

/* Overlapping ranges compare as equal, so a lookup finds some entry that overlaps the range. */
static int compare_ranges(const void *a, const void *b)
{
	const struct jit_code *x = a, *y = b;
	return (x->start >= y->end) - (x->end <= y->start);
}

static struct code *code_in(const struct jit_map *m, uint64_t start, uint64_t end)
{
	struct code **node = tfind(&(struct jit_code){start, end}, &m->tree, compare_ranges);
	return node ? *node : NULL;
}

static struct code *code_at(const struct jit_map *m, uint64_t address)
{
	return address < UINT64_MAX ? code_in(m, address, address + 1) : NULL;
}

static struct code *code_new(const struct jit_entry *entry)
{
	size_t size = entry->name ? strlen(entry->name) + 1 : 0;
	struct code *c = g_malloc(sizeof(*c) + size);
	*c = (struct code){{entry->start, entry->end}, {.data = c}, size};
	if (entry->name)
		c->code.function.name = memcpy(c->text, entry->name, size);
	return c;
}

static const char *in_copy(const char *text, const struct code *from, const struct code *to)
{
	uintptr_t offset = (uintptr_t)text - (uintptr_t)from->text;
	return offset < from->text_size ? to->text + offset : text;
}

static struct code *code_copy(const struct code *like, uint64_t start, uint64_t end)
{
	struct code *c = g_memdup2(like, sizeof(*c) + like->text_size);
	c->link = (GList){.data = c};
	c->code = (struct jit_code){start,
				    end,
				    {NULL, in_copy(like->code.function.name, like, c),
				     in_copy(like->code.function.file, like, c),
				     like->code.function.first_line}};
	return c;
}

static GQueue *queue_of(struct jit_map *m, const struct code *c)
{
	return c->has_run ? &m->run : &m->idle;
}

static void insert(struct jit_map *m, struct code *c)
{
	if (!tsearch(c, &m->tree, compare_ranges))
		g_error("Out of memory.");
	g_queue_push_tail_link(queue_of(m, c), &c->link);
	charge(m, OVERHEAD_BYTES + c->text_size);
}

static void drop(struct jit_map *m, struct code *c)
{
	tdelete(c, &m->tree, compare_ranges);
	g_queue_unlink(queue_of(m, c), &c->link);
	charge(m, -(OVERHEAD_BYTES + c->text_size));
	g_free(c);
}

/* Clears a range of addresses, by dropping, trimming or splitting the entries that overlap it. A
 * trimmed entry keeps its place in the tree, since the order does not change. */
static void erase(struct jit_map *m, uint64_t start, uint64_t end)
{
	for (struct code *c; (c = code_in(m, start, end));) {
		uint64_t old_end = c->code.end;
		if (c->code.start < start) {
			c->code.end = start;
			if (old_end > end)
				insert(m, code_copy(c, end, old_end));
		} else if (old_end > end) {
			c->code.start = end;
		} else {
			drop(m, c);
		}
	}
}

static void apply(struct jit_map *m, const struct jit_entry *entry)
{
	struct code *moved = entry->name ? NULL : code_at(m, entry->moved_from);
	struct code *c = entry->name ? code_new(entry)
			 : moved     ? code_copy(moved, entry->start, entry->end)
				     : NULL;
	if (moved)
		drop(m, moved);
	erase(m, entry->start, entry->end);
	if (c)
		insert(m, c);
}

static void apply_until(struct jit_map *m, uint64_t time_ns)
{
	for (struct jit_entry *e; (e = g_queue_peek_head(&m->waiting)) && e->time_ns <= time_ns;) {
		charge(m, -entry_bytes(e));
		apply(m, e);
		g_free(e->name);
		g_free(g_queue_pop_head(&m->waiting));
	}
}

static void set_partial(struct jit_map *m, bool is_partial)
{
	m->budget->n_partial += is_partial - m->is_partial;
	m->is_partial = is_partial;
	apply_until(m, UINT64_MAX);
}

static void forget_wanted(struct jit_map *m)
{
	if (m->wanted)
		charge(m, -(ssize_t)g_hash_table_size(m->wanted) * WANTED_BYTES);
	g_clear_pointer(&m->wanted, g_hash_table_unref);
}

static void shrink(struct jit_map *m, size_t bytes)
{
	set_partial(m, true);
	while (m->bytes > bytes && (m->idle.head || m->run.head))
		drop(m, (m->idle.head ? m->idle.head : m->run.head)->data);
	if (m->bytes > bytes)
		forget_wanted(m);
}

static void make_room(struct jit_budget *budget)
{
	while (budget->used_bytes > budget->max_bytes) {
		struct jit_map *largest = budget->maps.head->data;
		for (const GList *link = budget->maps.head; link; link = link->next)
			if (((struct jit_map *)link->data)->bytes > largest->bytes)
				largest = link->data;
		shrink(largest, largest->bytes / 4 * 3);
	}
}

void jit_budget_lower(struct jit_budget *budget, size_t bytes)
{
	budget->max_bytes -= bytes;
	make_room(budget);
}

static void empty(struct jit_map *m)
{
	shrink(m, 0);
	set_partial(m, false);
	m->searched_end_only = false;
}

struct jit_map *jit_map_new(struct jit_budget *budget)
{
	struct jit_map *m = g_new(struct jit_map, 1);
	*m = (struct jit_map){.budget = budget, .link.data = m, .next_search_ns = INT64_MIN};
	g_queue_push_tail_link(&budget->maps, &m->link);
	return m;
}

struct jit_map *jit_map_new_inherited(struct jit_budget *budget)
{
	struct jit_map *m = jit_map_new(budget);
	m->is_inherited = true;
	budget->n_inherited++;
	set_partial(m, true);
	return m;
}

void jit_map_free(struct jit_map *m)
{
	if (!m)
		return;
	empty(m);
	m->budget->n_inherited -= m->is_inherited;
	g_queue_unlink(&m->budget->maps, &m->link);
	g_free(m);
}

bool jit_map_is_in_debt(const struct jit_map *m)
{
	return m->is_inherited && m->budget->next_inherited_search_ns > (int64_t)m->read_ns;
}

static bool may_search(const struct jit_map *m)
{
	return m->next_search_ns <= (int64_t)m->read_ns && !jit_map_is_in_debt(m);
}

static gint compare_addresses(gconstpointer a, gconstpointer b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
	return (x > y) - (x < y);
}

struct jit_news *jit_map_ask(struct jit_map *m, const struct jit_budget *budget)
{
	struct jit_news *news = jit_news_new(budget->max_news_bytes);
	news->has_no_code = !m || !m->tree;
	if (m && jit_map_is_in_debt(m))
		news->max_bytes = MIN(news->max_bytes, FOLLOWED_IN_DEBT_BYTES);
	if (!m || !m->wanted || !may_search(m))
		return news;
	GHashTableIter i;
	g_hash_table_iter_init(&i, m->wanted);
	for (gpointer key; g_hash_table_iter_next(&i, &key, NULL);) {
		uint64_t address = GPOINTER_TO_SIZE(key);
		if (!code_at(m, address))
			g_array_append_val(news->wanted, address);
	}
	g_array_sort(news->wanted, compare_addresses);
	forget_wanted(m);
	return news;
}

static void add_entry(struct jit_map *m, const struct jit_entry *entry)
{
	if (m->is_partial || (!entry->time_ns && !m->waiting.head)) {
		apply(m, entry);
		return;
	}
	struct jit_entry *copy = g_memdup2(entry, sizeof(*entry));
	copy->name = g_strdup(entry->name);
	charge(m, entry_bytes(copy));
	g_queue_push_tail(&m->waiting, copy);
}

static void charge_time(struct jit_map *m, uint64_t cpu_ns)
{
	struct jit_budget *b = m->budget;
	int64_t *next_ns = m->is_inherited ? &b->next_inherited_search_ns : &m->next_search_ns;
	unsigned n_shares = b->n_partial - b->n_inherited + (b->n_inherited > 0);
	*next_ns = MAX(*next_ns, (int64_t)m->read_ns - (int64_t)SEARCH_SAVINGS_NS) +
		   (int64_t)(cpu_ns * SEARCH_SLOWDOWN * n_shares);
}

static void add_found(struct jit_map *m, const struct jit_news *news)
{
	for (guint i = 0; i < news->found->len; i++) {
		struct code *c = code_new(&g_array_index(news->found, struct jit_entry, i));
		c->has_run = true;
		erase(m, c->code.start, c->code.end);
		insert(m, c);
		make_room(m->budget);
	}
	m->searched_end_only |= news->searched_end_only;

	int64_t now_ns = (int64_t)m->read_ns;
	/* If a wanted name did not fit, delay the next search, so that samples do not wait for it
	 * again and again. */
	for (guint i = 0; i < news->wanted->len; i++)
		if (!code_at(m, g_array_index(news->wanted, uint64_t, i)))
			m->next_search_ns = MAX(m->next_search_ns, now_ns + (int64_t)NSEC_PER_SEC);
}

void jit_map_add(struct jit_map *m, const struct jit_news *news, uint64_t time_ns)
{
	m->read_ns = time_ns;
	if (news->was_rewritten)
		empty(m);
	/* The entries that were skipped may have replaced any of the code, so drop it all. */
	if (news->skipped)
		shrink(m, 0);
	for (guint i = 0; i < news->entries->len; i++) {
		add_entry(m, &g_array_index(news->entries, struct jit_entry, i));
		make_room(m->budget);
	}
	if (news->wanted->len && m->is_partial)
		add_found(m, news);
	if (m->is_inherited || (news->wanted->len && m->is_partial))
		charge_time(m, news->search_cpu_ns);
	make_room(m->budget);
}

/* Splits a name of V8's into function, file and line. V8 writes "JS:*name file:line:column", where
 * the mark before the name gives the compiler tier. The mark is dropped, so that a function is one
 * frame whichever tier ran it. Other runtimes' names stay as they are. */
static void parse_name(struct code *c)
{
	static GRegex *v8;
	if (!v8)
		v8 = g_regex_new("^(?:JS|LazyCompile|Function|Script|Eval|InterpretedFunction):"
				 "[~^+*]?'?((?:[gs]et )?\\S*) (.*?):(\\d+)(?::\\d+)?$",
				 G_REGEX_RAW, 0, NULL);

	c->code.function.file = "";
	g_autoptr(GMatchInfo) match = NULL;
	if (!g_regex_match(v8, c->text, 0, &match))
		return;
	const char *parts[3];
	for (int i = 0; i < 3; i++) {
		int start = 0, end = 0;
		g_match_info_fetch_pos(match, i + 1, &start, &end);
		parts[i] = c->text + start;
		c->text[end] = '\0';
	}
	c->code.function.name = *parts[0] ? parts[0] : "(anonymous)";
	c->code.function.file = parts[1];
	c->code.function.first_line = strtoul(parts[2], NULL, 10);
}

const struct jit_code *jit_map_find(struct jit_map *m, uint64_t address, uint64_t time_ns)
{
	apply_until(m, time_ns);
	struct code *c = code_at(m, address);
	if (!c)
		return NULL;
	g_queue_unlink(queue_of(m, c), &c->link);
	c->has_run = true;
	g_queue_push_tail_link(&m->run, &c->link);
	if (c->code.function.name && !c->code.function.file)
		parse_name(c);
	return c->code.function.name ? &c->code : NULL;
}

bool jit_map_is_partial(const struct jit_map *m)
{
	return m->is_partial;
}

bool jit_map_lacks(const struct jit_map *m, uint64_t address)
{
	const struct code *c = code_at(m, address);
	return m->is_partial && (!c || (!c->code.function.name && m->searched_end_only));
}

void jit_map_count_miss(struct jit_map *m)
{
	m->budget->n_missed++;
}

bool jit_map_want(struct jit_map *m, uint64_t address)
{
	if (!m->is_partial || address == UINT64_MAX || code_at(m, address))
		return false;
	if (!m->wanted)
		m->wanted = g_hash_table_new(NULL, NULL);
	if (g_hash_table_size(m->wanted) < MAX_WANTED &&
	    g_hash_table_add(m->wanted, GSIZE_TO_POINTER(address)))
		charge(m, WANTED_BYTES);
	return may_search(m);
}

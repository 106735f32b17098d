#include "track/code/code_pages.h"

#include <errno.h>

#include "track/files/foreign.h"

/* The pages that may be known or wanted, for each that the cache has room to hold. */
#define ENTRIES_PER_PAGE 8
#define MAX_PAGES_A_STACK 64

struct page_key {
	uint64_t serial, address;
};

struct page {
	struct page_key key;
	uint8_t *bytes;   /* NULL if it has not been read, or cannot be. */
	uint64_t read_ns; /* When the last attempt to read it began, or 0. */
	uint64_t stack;   /* The number of the last stack that used it. */
	bool is_wanted;
	GList link;
};

struct code_pages {
	GHashTable *by_key;
	GQueue by_use; /* The least recently used comes first. */
	uint64_t stack, expired_at_stack;
	size_t n_filled, max_filled;
	unsigned n_used; /* By the current stack. */
};

struct page_reading {
	struct page_key key;
	uint8_t *bytes;
};

static guint hash_key(gconstpointer data)
{
	const struct page_key *key = data;
	return (guint)(key->address / CODE_PAGE_SIZE + key->serial * 0x9e3779b1);
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
	return memcmp(a, b, sizeof(struct page_key)) == 0;
}

struct code_pages *code_pages_new(size_t max_bytes)
{
	struct code_pages *all = g_new0(struct code_pages, 1);
	all->max_filled = MAX(max_bytes / CODE_PAGE_SIZE, 2 * MAX_PAGES_A_STACK);
	all->by_key = g_hash_table_new(hash_key, keys_equal);
	return all;
}

static void set_bytes(struct code_pages *all, struct page *page, uint8_t *bytes)
{
	all->n_filled += (bytes != NULL) - (page->bytes != NULL);
	g_free(page->bytes);
	page->bytes = bytes;
}

static void drop(struct code_pages *all, struct page *page)
{
	g_queue_unlink(&all->by_use, &page->link);
	g_hash_table_remove(all->by_key, page);
	set_bytes(all, page, NULL);
	g_free(page);
}

static void drop_oldest(struct code_pages *all)
{
	drop(all, g_queue_peek_head(&all->by_use));
}

/* A page that is only wanted takes little room, and must stay until it has been read. */
static void make_room(struct code_pages *all)
{
	for (GList *link = all->by_use.head, *next; link && all->n_filled > all->max_filled;
	     link = next) {
		struct page *page = link->data;
		next = link->next;
		if (page->bytes && !page->is_wanted)
			drop(all, page);
		else if (page->bytes)
			set_bytes(all, page, NULL);
	}
}

void code_pages_free(struct code_pages *all)
{
	if (!all)
		return;
	while (all->by_use.length)
		drop_oldest(all);
	g_hash_table_unref(all->by_key);
	g_free(all);
}

void code_pages_begin_stack(struct code_pages *all)
{
	all->stack++;
	all->n_used = 0;
}

static struct page *use_page(struct code_pages *all, struct page_key key)
{
	struct page *page = g_hash_table_lookup(all->by_key, &key);
	if (page && page->stack == all->stack)
		return page;
	if (all->n_used == MAX_PAGES_A_STACK)
		return NULL;
	all->n_used++;
	if (page) {
		g_queue_unlink(&all->by_use, &page->link);
	} else {
		if (all->by_use.length == ENTRIES_PER_PAGE * all->max_filled)
			drop_oldest(all);
		page = g_new(struct page, 1);
		*page = (struct page){key, .link.data = page};
		g_hash_table_add(all->by_key, page);
	}
	page->stack = all->stack;
	g_queue_push_tail_link(&all->by_use, &page->link);
	return page;
}

int code_pages_get(struct code_pages *all, uint64_t serial, uint64_t address, uint64_t since_ns,
		   const uint8_t **ret)
{
	struct page *page =
		use_page(all, (struct page_key){serial, address - address % CODE_PAGE_SIZE});
	if (page && page->read_ns <= since_ns) {
		page->is_wanted = true;
		return -EAGAIN;
	}
	if (!page || !page->bytes)
		return -EFAULT;
	*ret = page->bytes;
	return 0;
}

void code_pages_put(struct code_pages *all, uint64_t serial, uint64_t address, uint64_t time_ns,
		    const uint8_t *bytes)
{
	struct page *page = use_page(all, (struct page_key){serial, address});
	if (!page || (page->bytes && page->read_ns >= time_ns))
		return;
	set_bytes(all, page, g_memdup2(bytes, CODE_PAGE_SIZE));
	page->read_ns = MAX(page->read_ns, time_ns);
	make_room(all);
}

void code_pages_expire(struct code_pages *all)
{
	for (const struct page *page;
	     (page = g_queue_peek_head(&all->by_use)) && page->stack <= all->expired_at_stack;)
		drop_oldest(all);
	all->expired_at_stack = all->stack;
}

GArray *code_pages_begin_reading(struct code_pages *all, uint64_t serial)
{
	GArray *reading = NULL;
	for (GList *link = all->by_use.head; link; link = link->next) {
		struct page *page = link->data;
		if (!page->is_wanted || page->key.serial != serial)
			continue;
		if (reading && reading->len == all->max_filled / 2)
			break;
		reading = reading ?: g_array_new(false, false, sizeof(struct page_reading));
		g_array_append_vals(reading, &(struct page_reading){page->key}, 1);
	}
	return reading;
}

void code_pages_read(GArray *reading, pid_t pid, pid_t tid)
{
	for (guint i = 0; reading && i < reading->len; i++) {
		struct page_reading *page = &g_array_index(reading, struct page_reading, i);
		g_autofree uint8_t *bytes = g_malloc(CODE_PAGE_SIZE);
		ssize_t n = foreign_read_memory(pid, tid, bytes, CODE_PAGE_SIZE, page->key.address);
		if (n == -ETIMEDOUT)
			return;
		if (n == CODE_PAGE_SIZE)
			page->bytes = g_steal_pointer(&bytes);
	}
}

void code_pages_finish_reading(struct code_pages *all, GArray *reading, bool is_valid,
			       uint64_t started_ns)
{
	for (guint i = 0; reading && i < reading->len; i++) {
		const struct page_reading *done = &g_array_index(reading, struct page_reading, i);
		g_autofree uint8_t *bytes = done->bytes;
		struct page *page = g_hash_table_lookup(all->by_key, &done->key);
		if (!page)
			continue;
		page->is_wanted = false;
		page->read_ns = started_ns;
		if (is_valid)
			set_bytes(all, page, g_steal_pointer(&bytes));
		g_queue_unlink(&all->by_use, &page->link);
		g_queue_push_tail_link(&all->by_use, &page->link);
	}
	make_room(all);
	g_clear_pointer(&reading, g_array_unref);
}

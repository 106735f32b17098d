#include "runtime/common/page_cache.h"

#include <errno.h>
#include <sys/uio.h>

#define PAGE_BYTES 4096
#define MAX_PAGES 256

/* Returns the page's bytes, or NULL if it cannot be read. */
static const char *find_page(struct page_cache *c, uint64_t address)
{
	gpointer page;
	if (c->pages &&
	    g_hash_table_lookup_extended(c->pages, GSIZE_TO_POINTER(address), NULL, &page))
		return page;
	if (c->has_failed)
		return NULL;
	if (!c->pages)
		c->pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (g_hash_table_size(c->pages) == MAX_PAGES)
		g_hash_table_remove_all(c->pages);

	page = g_malloc(PAGE_BYTES);
	struct iovec local = {page, PAGE_BYTES}, remote = {(void *)address, PAGE_BYTES};
	ssize_t n;
	if (c->read_file_pages && address >= c->file_start && address < c->file_end)
		n = c->read_file_pages(c->pid, c->pid, page, PAGE_BYTES, address);
	else if ((n = process_vm_readv(c->pid, &local, 1, &remote, 1, 0)) < 0)
		n = -errno;
	c->has_failed |= n < 0 && n != -EFAULT;
	if (n != PAGE_BYTES)
		g_clear_pointer(&page, g_free);
	g_hash_table_insert(c->pages, GSIZE_TO_POINTER(address), page);
	return page;
}

bool page_cache_read(void *context, void *to, size_t size, uint64_t address)
{
	for (size_t done = 0, n; done < size; done += n) {
		size_t offset = (address + done) % PAGE_BYTES;
		const char *page = find_page(context, address + done - offset);
		if (!page)
			return false;
		n = MIN(size - done, PAGE_BYTES - offset);
		memcpy((char *)to + done, page + offset, n);
	}
	return true;
}

void page_cache_clear(struct page_cache *c)
{
	g_clear_pointer(&c->pages, g_hash_table_unref);
}

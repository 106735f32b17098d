#include "runtime/hotspot/jvm/jvm_memory.h"

#include <errno.h>
#include <string.h>

#define PAGE_BYTES 4096
#define MAX_KEPT_PAGES 1024

void jvm_memory_forget(struct jvm_memory *m)
{
	g_clear_pointer(&m->blocks, g_hash_table_unref);
}

/* Fetches from `start` to the end of its block, and keeps each page. */
static void fetch(struct jvm_memory *m, uint64_t start)
{
	if (!m->n_fetches_left)
		return;
	m->n_fetches_left--;
	size_t size = m->block_bytes - start % m->block_bytes;
	g_autofree char *block = g_malloc(size);
	ssize_t n_read = m->fetch(m->context, block, size, start);
	if (n_read == -ETIMEDOUT || n_read == -ESRCH)
		m->n_fetches_left = 0;
	for (ssize_t at = 0; at + PAGE_BYTES <= n_read; at += PAGE_BYTES)
		g_hash_table_insert(m->blocks, GSIZE_TO_POINTER(start + at),
				    g_memdup2(block + at, PAGE_BYTES));
}

static const char *find_page(struct jvm_memory *m, uint64_t start)
{
	if (!m->blocks)
		m->blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	const char *page = g_hash_table_lookup(m->blocks, GSIZE_TO_POINTER(start));
	if (page || !start)
		return page;
	if (g_hash_table_size(m->blocks) >= MAX_KEPT_PAGES)
		g_hash_table_remove_all(m->blocks);
	fetch(m, start);
	return g_hash_table_lookup(m->blocks, GSIZE_TO_POINTER(start));
}

bool jvm_memory_read(struct jvm_memory *m, uint64_t address, void *to, size_t size)
{
	for (size_t done = 0, n; done < size; done += n) {
		size_t offset = (address + done) % PAGE_BYTES;
		const char *page = find_page(m, address + done - offset);
		if (!page) {
			memset(to, 0, size);
			m->has_failed = true;
			return false;
		}
		n = MIN(size - done, PAGE_BYTES - offset);
		memcpy((char *)to + done, page + offset, n);
	}
	return true;
}

uint64_t jvm_memory_uint(struct jvm_memory *m, uint64_t address, size_t size)
{
	uint64_t value = 0;
	jvm_memory_read(m, address, &value, size);
	return value;
}

void jvm_memory_string(struct jvm_memory *m, uint64_t address,
		       char ret[static JVM_MAX_STRING_BYTES])
{
	size_t n_first = MIN(PAGE_BYTES - address % PAGE_BYTES, JVM_MAX_STRING_BYTES - 1);
	memset(ret, 0, JVM_MAX_STRING_BYTES);
	jvm_memory_read(m, address, ret, n_first);
	if (strlen(ret) == n_first)
		jvm_memory_read(m, address + n_first, ret + n_first,
				JVM_MAX_STRING_BYTES - 1 - n_first);
}

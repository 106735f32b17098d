/* Gives each distinct fixed-size record a dense index, in order of first sight. This is the hot
 * path of recording and of merging; GHashTable would allocate for every key. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct intern {
	void *items; /* n_items records; moves when the table grows. */
	uint32_t n_items;
	uint32_t item_size;
	uint32_t *buckets; /* An index plus one, or 0. */
	uint32_t n_buckets;
};

/* Records are compared as bytes, so their type has no padding; its size is a multiple of 8. */
#define INTERN_INIT(type) ((struct intern){.item_size = sizeof(type)})

/* The index of the record equal to *item, which is added if there is none. */
uint32_t intern_add(struct intern *t, const void *item);
/* Makes room for that many records in all, which saves growing step by step. */
void intern_reserve(struct intern *t, uint32_t n_items);
/* Empties the table and frees its memory. It can be used again. */
void intern_clear(struct intern *t);
size_t intern_bytes(const struct intern *t);

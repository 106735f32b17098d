/* An interning table: it gives each distinct fixed-size record a dense index, in the order in which
 * the records are first added. This is the hot path of recording and of merging, where GHashTable
 * would allocate for every key. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct intern {
	void *items; /* An array of n_items records, which moves when the table grows. */
	uint32_t n_items;
	uint32_t item_size;
	/* A hash table with linear probing, at most half full. Each bucket holds an index into
	 * `items` plus one, or 0 if it is empty. */
	uint32_t *buckets;
	uint32_t n_buckets;
};

/* Records are compared as bytes, so `type` must have no padding. Its size must be a multiple of
 * 8. */
#define INTERN_INIT(type) ((struct intern){.item_size = sizeof(type)})

/* Returns the index of the record equal to *item, adding a copy if there is none. */
uint32_t intern_add(struct intern *t, const void *item);
/* Makes room for n_items records in total, which saves growing step by step. */
void intern_reserve(struct intern *t, uint32_t n_items);
/* Empties the table and frees its memory. It can be used again. */
void intern_clear(struct intern *t);
size_t intern_bytes(const struct intern *t);

/* Finds the slots in one target's folder, for readers. The daemon may be adding, packing and
 * removing files meanwhile. */
#pragma once

#include "store/pack/pack.h"

struct catalog;

/* dir_fd is borrowed, and outlives the catalog. */
int catalog_open(int dir_fd, struct catalog **ret);
void catalog_free(struct catalog *c);
DEFINE_AUTO_FREE(catalog)

/* A file and the slot numbers that it holds, both ends included. */
struct catalog_entry {
	uint64_t first_slot, last_slot;
};

/* Entries are in numerical order and do not overlap. */
size_t catalog_n_entries(const struct catalog *c);
const struct catalog_entry *catalog_entry(const struct catalog *c, size_t index);
/* The file's name, for messages. The caller g_free()s it. */
char *catalog_entry_name(const struct catalog *c, size_t index);

/* The entry's slots, also if they have moved to another file meanwhile. Fails as pack_open() does,
 * or with -ENOENT if retention took them. If it left some, the pack has those. */
int catalog_read(struct catalog *c, size_t index, struct pack **ret);

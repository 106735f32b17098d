/* A catalog is a reader's index of the slot files and packs in one target's folder. It stays usable
 * while the daemon adds, packs and removes files. */
#pragma once

#include "store/pack/pack_sums.h"

struct catalog;

/* Lists the folder. dir_fd is borrowed, and must outlive the catalog. */
int catalog_open(int dir_fd, struct catalog **ret);
void catalog_free(struct catalog *c);
DEFINE_AUTO_FREE(catalog)

/* The range of slot numbers that one file provides, with both ends included. */
struct catalog_entry {
	uint64_t first_slot, last_slot;
};

/* Entries are in numerical order and do not overlap. */
size_t catalog_n_entries(const struct catalog *c);
const struct catalog_entry *catalog_entry(const struct catalog *c, size_t index);
/* Returns the name of the entry's file, for messages. The caller g_free()s it. */
char *catalog_entry_name(const struct catalog *c, size_t index);

/* Reads the entry's slots, even if they have moved to another file since the folder was listed.
 * Fails as pack_open() does, or with -ENOENT if retention has removed them all. If it has removed
 * only some, the result has the rest. */
int catalog_read(struct catalog *c, size_t index, struct pack **ret);
/* Reads the stored sums of exactly the entry's slots, and nothing else of its file. If this fails,
 * catalog_read() may still succeed, and otherwise says what is wrong. */
int catalog_read_sums(const struct catalog *c, size_t index, struct pack_sums **ret);

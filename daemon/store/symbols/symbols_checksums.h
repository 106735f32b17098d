/* The checksums that the compiler recorded for an object's source files. A symbol file holds them
 * as a sorted array of fixed-size entries, which is searched in place. A path is stored as its
 * hash, because the symbol file's directory has no room for all the paths of a large program. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/cleanup.h"

#define SYMBOLS_MAX_CHECKSUMS 32768
/* Marks a path that was compiled with several different contents. No file has this checksum. */
#define SYMBOLS_CHECKSUM_MIXED UINT64_MAX

struct __attribute__((packed)) symbols_checksum {
	uint8_t path_md5[8], content_md5[8]; /* The first half of each MD5 digest. */
};

struct symbols_checksums {
	const struct symbols_checksum *entries;
	size_t n_entries;
};

/* Returns the first 8 bytes of the source file's MD5 as a big-endian number, or 0 if it is
 * unknown. */
uint64_t symbols_checksums_find(const struct symbols_checksums *all, const char *path);

struct symbols_checksum_set;

struct symbols_checksum_set *symbols_checksum_set_new(void);
void symbols_checksum_set_free(struct symbols_checksum_set *set);
DEFINE_AUTO_FREE(symbols_checksum_set)
/* Ignores a checksum of 0, and further paths once the set is full. */
void symbols_checksum_set_add(struct symbols_checksum_set *set, const char *path,
			      uint64_t checksum);
/* Sorts and returns the entries, which live as long as the set. Nothing may be added afterwards. */
struct symbols_checksums symbols_checksum_set_list(struct symbols_checksum_set *set);

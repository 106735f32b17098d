/* The checksums that a compiler gave an object's source files, as a symbol file holds them: sorted
 * entries of one size, which are searched where they lie. A path is stored as its hash, since the
 * directory has no room for the paths of a large program. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/cleanup.h"

#define SYMBOLS_MAX_CHECKSUMS 32768
/* For a path that had several contents. No file has this checksum. */
#define SYMBOLS_CHECKSUM_MIXED UINT64_MAX

struct __attribute__((packed)) symbols_checksum {
	uint8_t path_md5[8], content_md5[8]; /* The first half of each. */
};

struct symbols_checksums {
	const struct symbols_checksum *entries;
	size_t n_entries;
};

/* The first 8 bytes of the file's MD5, as a big-endian number. 0 if that is not known. */
uint64_t symbols_checksums_find(const struct symbols_checksums *all, const char *path);

struct symbols_checksum_set;

struct symbols_checksum_set *symbols_checksum_set_new(void);
void symbols_checksum_set_free(struct symbols_checksum_set *set);
DEFINE_AUTO_FREE(symbols_checksum_set)
/* Ignores a checksum of 0, and further paths once the set is full. */
void symbols_checksum_set_add(struct symbols_checksum_set *set, const char *path,
			      uint64_t checksum);
/* Nothing can be added afterwards. The entries live as long as the set. */
struct symbols_checksums symbols_checksum_set_list(struct symbols_checksum_set *set);

/* Knows the first and the last slot that refer to each of a target's symbol files, and so which
 * files are no longer needed. For the history alone.
 *
 * The file that keeps this across restarts is a cache. It says up to which slot it is complete; the
 * slots after that, or all if it is lost, are read again, and until then every symbol file stays.
 */
#pragma once

#include "store/history/inventory.h"

struct symbol_uses;

/* For an empty folder. */
struct symbol_uses *symbol_uses_new(void);
void symbol_uses_free(struct symbol_uses *u);

/* At startup. Also removes temporary files among the symbols. */
void symbol_uses_load(struct symbol_uses *u, int dir_fd, const struct inventory *inventory);
bool symbol_uses_complete(const struct symbol_uses *u);
/* Reads on in the slots that the cache lacked, until max_slots are done. Returns how many are. */
uint64_t symbol_uses_catch_up(struct symbol_uses *u, int dir_fd, const struct inventory *inventory,
			      uint64_t max_slots);

/* Notes a slot that has been written. Returns whether a file that was unused or only pinned is in
 * use again. */
bool symbol_uses_note(struct symbol_uses *u, int dir_fd, const struct slot_tables *tables,
		      uint64_t number);
/* Lists and measures the files again. */
void symbol_uses_measure(struct symbol_uses *u, int dir_fd);

/* The size of the files that slots of the set may refer to. */
uint64_t symbol_uses_bytes(const struct symbol_uses *u, const GArray *slots);

struct symbol_totals {
	uint64_t all_bytes, unused_bytes;
	uint64_t unpinned_bytes, pinned_bytes; /* A file may be in both. */
	unsigned n_unused;
};

/* Works out which files are unused, given the sets of the slots that are there. */
struct symbol_totals symbol_uses_sort_out(struct symbol_uses *u, const GArray *unpinned,
					  const GArray *pinned);
/* Appends a struct object_id for each of those. */
void symbol_uses_list_unused(const struct symbol_uses *u, GArray *ids);
/* Removes the file if it is still unused. */
void symbol_uses_remove(struct symbol_uses *u, int dir_fd, const struct object_id *id);

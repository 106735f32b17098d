/* Tracks the first and the last slot that refer to each of a target's symbol files, and so which
 * files are no longer needed. Only the history uses this module.
 *
 * Finding that out from scratch means reading every slot, so the ranges are cached in a file. The
 * cache says up to which slot it is complete. After a restart, the slots from there on are read
 * again, or all of them if the cache is lost. Until that is done, no symbol file counts as
 * unused. */
#pragma once

#include "store/history/inventory.h"

struct symbol_uses;

/* Returns the state for an empty folder. */
struct symbol_uses *symbol_uses_new(void);
void symbol_uses_free(struct symbol_uses *u);

/* Reads the cache and lists the symbol files, at startup. It also removes temporary files from the
 * symbols folder. */
void symbol_uses_load(struct symbol_uses *u, int dir_fd, const struct inventory *inventory);
/* Returns whether all stored slots have been accounted for. */
bool symbol_uses_complete(const struct symbol_uses *u);
/* Continues to read the slots that the cache does not cover, and stops once it has reached
 * max_slots. Returns the number of slots read. */
uint64_t symbol_uses_catch_up(struct symbol_uses *u, int dir_fd, const struct inventory *inventory,
			      uint64_t max_slots);

/* Notes the objects of a slot that has just been written. Returns whether it refers to a symbol
 * file that was unused, or used only by pinned slots. */
bool symbol_uses_note(struct symbol_uses *u, int dir_fd, const struct slot_tables *tables,
		      uint64_t number);
/* Lists and measures the files again. */
void symbol_uses_measure(struct symbol_uses *u, int dir_fd);

/* Returns the total size of the symbol files that the slots in the set may refer to. */
uint64_t symbol_uses_bytes(const struct symbol_uses *u, const GArray *slots);

struct symbol_totals {
	uint64_t all_bytes, unused_bytes;
	uint64_t unpinned_bytes, pinned_bytes; /* A file may be in both. */
	unsigned n_unused;
};

/* Works out which files are unused, given the sets of stored slots that are unpinned and pinned. */
struct symbol_totals symbol_uses_sort_out(struct symbol_uses *u, const GArray *unpinned,
					  const GArray *pinned);
/* Appends a struct object_id for each file that the last symbol_uses_sort_out() found unused. */
void symbol_uses_list_unused(const struct symbol_uses *u, GArray *ids);
/* Removes the file if it is still unused. */
void symbol_uses_remove(struct symbol_uses *u, int dir_fd, const struct object_id *id);

/* One split unit, joined to its skeleton. libdw reads its entries and strings. Their addresses are
 * indexes into a table in the object, which libdw does not know of, so those are read here. */
#pragma once

#include "elf/split/split_files.h"

struct split_unit;

/* Returns NULL if the files have no unit with the skeleton's id. `debug` is the file that has the
 * skeleton. */
struct split_unit *split_unit_open(const struct split_files *files, Elf *debug,
				   Dwarf_Die *skeleton);
void split_unit_free(struct split_unit *u);
DEFINE_AUTO_FREE(split_unit)

Dwarf_Die *split_unit_root(struct split_unit *u);

/* Like dwarf_formaddr(). */
bool split_unit_address(const struct split_unit *u, Dwarf_Attribute *attribute, uint64_t *ret);

/* Calls `take` for each range of an entry's code, in the order in which they are listed. */
typedef void split_range_taker(void *context, uint64_t start, uint64_t end);
void split_unit_ranges(const struct split_unit *u, Dwarf_Die *die, split_range_taker *take,
		       void *context);

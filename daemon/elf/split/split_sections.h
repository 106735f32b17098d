/* With split DWARF, an object keeps only a "skeleton" of each unit, with its line table and its
 * addresses. The unit's entries are in a .dwo file, or in a .dwp package of many, under a 64-bit
 * id.
 *
 * libdw can join the two only by opening the files itself, which the sandbox forbids, and before
 * 0.191 it cannot read a package. So it is given the sections of one split unit at a time, as if
 * they were a file. */
#pragma once

#include <elfutils/libdw.h>

#include "base/cleanup.h"
#include "base/cursor.h"

enum split_section {
	SPLIT_INFO,
	SPLIT_ABBREV,
	SPLIT_STR,
	SPLIT_STR_OFFSETS,
	SPLIT_RNGLISTS,
	N_SPLIT_SECTIONS
};

extern const char *const split_section_names[N_SPLIT_SECTIONS];

/* The bytes are borrowed. */
struct split_sections {
	struct cursor of[N_SPLIT_SECTIONS];
};

struct split_view;

/* Returns NULL if libdw refuses the sections. */
struct split_view *split_view_new(const struct split_sections *sections);
void split_view_free(struct split_view *v);
DEFINE_AUTO_FREE(split_view)
Dwarf *split_view_dwarf(const struct split_view *v);

/* Steps to the next compilation unit that has an id, be it a skeleton or a split unit. *offset
 * starts as 0. Returns false after the last. */
bool split_next_unit(Dwarf *dwarf, Dwarf_Off *offset, Dwarf_Die *ret, uint64_t *ret_id);
/* Returns the id of a skeleton or split unit, or 0 for any other. */
uint64_t split_id_of(Dwarf_Die *unit);

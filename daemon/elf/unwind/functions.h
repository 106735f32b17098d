/* Finds where an object's functions start and end, from the same sources as its unwind table. This
 * works for functions that have no symbols. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdint.h>

/* A range of virtual addresses as the ELF file gives them. `end` is exclusive. */
struct unwind_function {
	uint64_t start, end;
};

/* Returns an array of struct unwind_function, sorted and disjoint, which is empty if nothing is
 * known. `debug` is the separate debug file, or NULL. */
GArray *unwind_functions(Elf *object, Elf *debug);

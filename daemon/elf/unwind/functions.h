/* Where an object's functions are, as far as that can be told without their names. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdint.h>

/* Addresses as the ELF file counts them. `end` is the first beyond the function. */
struct unwind_function {
	uint64_t start, end;
};

/* An array of struct unwind_function, sorted and disjoint; empty if nothing is known. `debug` is
 * the separate debug file, or NULL. */
GArray *unwind_functions(Elf *object, Elf *debug);

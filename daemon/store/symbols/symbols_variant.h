/* How a symbol file describes code that several functions share, because a compiler or linker has
 * folded them into one.
 *
 * At the code's own address is a function without lines, whose name lists them all. Each of them is
 * also a "variant", numbered from 1, with its own name, lines and inlined calls. A variant's rows
 * are at the same address with its number in the top bits, where no program has code. A file offset
 * takes the number in the same way, so whatever tells frames apart by offset tells variants apart
 * too. */
#pragma once

#include <stdint.h>

#define SYMBOLS_VARIANT_SHIFT 48
#define SYMBOLS_MAX_VARIANT 0x7fff

/* Returns the variant of an address or offset, or 0. The kernel's half of the address space has
 * none. */
static inline uint32_t symbols_variant_of(uint64_t place)
{
	return place >> 63 ? 0 : (uint32_t)(place >> SYMBOLS_VARIANT_SHIFT);
}

static inline uint64_t symbols_in_variant(uint64_t place, uint64_t variant)
{
	return place + (variant << SYMBOLS_VARIANT_SHIFT);
}

static inline uint64_t symbols_without_variant(uint64_t place)
{
	return place - symbols_in_variant(0, symbols_variant_of(place));
}

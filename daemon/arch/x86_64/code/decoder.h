/* Decodes the instructions of one object, and remembers them by their bytes. Decoding would
 * otherwise take most of an analysis's time, and code repeats itself: unrolled assembly has
 * millions of instructions, but few different ones. */
#pragma once

#include "arch/instruction.h"
#include "base/cleanup.h"

struct decoder;

/* Borrows `segments`. */
struct decoder *decoder_new(const struct segments *segments);
void decoder_free(struct decoder *d);
DEFINE_AUTO_FREE(decoder)

/* Gives the same answer as instruction_decode(). */
bool decoder_read(struct decoder *d, uint64_t address, uint64_t limit, struct instruction *ret);
/* Returns the address after any padding at `address`. */
uint64_t decoder_skip_padding(struct decoder *d, uint64_t address, uint64_t limit);

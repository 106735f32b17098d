/* Rows for the code that no table describes, derived from its instructions. */
#pragma once

#include "elf/unwind/rows.h"

/* `debug` is the separate debug file, or NULL. */
void infer_add(struct rows *rows, const struct image *image, Elf *debug);

/* Unwind rows for Go code. */
#pragma once

#include "elf/unwind/rows.h"

/* Does nothing for an object without Go code. */
void go_frames_add(struct rows *rows, const struct segments *segments);

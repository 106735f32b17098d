/* Rows for code that is returned to though it made no call. */
#pragma once

#include "elf/unwind/rows.h"

void trampolines_add(struct rows *rows, const struct segments *segments);

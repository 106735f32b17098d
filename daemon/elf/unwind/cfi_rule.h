/* Translates a row of call frame information, as libdw gives it, into one of our rules. */
#pragma once

#include <elfutils/libdw.h>

#include "bpf/shared/unwind_table.h"

/* UNWIND_UNSUPPORTED if the frame's address or its return address has a shape that no rule has. */
struct unwind_rule cfi_rule(Dwarf_Frame *frame);

/* Translates a row of DWARF call frame information, as libdw gives it, into a struct
 * unwind_rule. */
#pragma once

#include <elfutils/libdw.h>

#include "bpf/shared/unwind_table.h"

/* Returns a rule of the kind UNWIND_UNSUPPORTED if the row computes the canonical frame address
 * (CFA) or the return address in a way that no rule can express. */
struct unwind_rule cfi_rule(Dwarf_Frame *frame);

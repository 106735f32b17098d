/* Encodes and validates unwind tables, whose layout bpf/shared/unwind_table.h describes. */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/shared/unwind_table.h"

/* The rule with index `rule` applies from this file offset up to the next row's. */
struct unwind_file_row {
	uint32_t offset;
	uint32_t rule;
};

/* Builds a table. The rows' offsets must rise strictly. Rule 0 must be UNWIND_NONE; it applies
 * before the first row, and must be the rule of the last row. */
GBytes *unwind_file_encode(const struct unwind_file_row *rows, size_t n_rows,
			   const struct unwind_rule *rules, size_t n_rules);

/* Returns 0 if every search of the table stays inside it and ends at a well-formed rule, and
 * -EBADMSG otherwise. */
int unwind_file_validate(const void *data, size_t size);

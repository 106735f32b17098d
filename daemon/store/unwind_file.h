/* Writes and checks the unwind tables that bpf/shared/unwind_table.h lays out. */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/shared/unwind_table.h"

/* From this file offset until the next row's, the rule with this index holds. */
struct unwind_file_row {
	uint32_t offset;
	uint32_t rule;
};

/* Offsets rise strictly. Rule 0 is UNWIND_NONE, which holds before the first row and is the rule of
 * the last. */
GBytes *unwind_file_encode(const struct unwind_file_row *rows, size_t n_rows,
			   const struct unwind_rule *rules, size_t n_rules);

/* 0 if every search of the table stays inside it and ends at a well-formed rule; else -EBADMSG. */
int unwind_file_validate(const void *data, size_t size);

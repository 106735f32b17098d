/* Collects rules for ranges of addresses from several sources, best first: what a source adds
 * counts only where no earlier one has spoken. */
#pragma once

#include <glib.h>

#include "base/cleanup.h"
#include "bpf/shared/unwind_table.h"
#include "elf/file/segments.h"
#include "elf/unwind/functions.h"

#define RULE_OF_KIND(k) ((struct unwind_rule){.kind = (k)})

struct rows;

/* Borrows `image`. */
struct rows *rows_new(const struct segments *segments);
void rows_free(struct rows *rows);
DEFINE_AUTO_FREE(rows)

/* Whether the range is code, within the 4 GiB of the file that a table can describe. */
bool rows_is_code(const struct rows *rows, uint64_t start, uint64_t end);
/* In any order. Both ignore a range that is not code. */
void rows_add(struct rows *rows, uint64_t start, uint64_t end, struct unwind_rule rule);
void rows_add_function(struct rows *rows, uint64_t start, uint64_t end);
/* Ends a source. The functions below see only what has been committed. */
void rows_commit(struct rows *rows);

/* The rule at `address`, or NULL. Valid until the next rows_add(). */
const struct unwind_rule *rows_find(const struct rows *rows, uint64_t address);
/* Finds the first range without rules from *start up to `limit`. */
bool rows_next_gap(const struct rows *rows, uint64_t *start, uint64_t limit, uint64_t *ret_end);

GBytes *rows_encode(const struct rows *rows);
/* As unwind_functions(). */
GArray *rows_functions(struct rows *rows);

/* Sorts an array of struct unwind_function, and drops those that overlap an earlier one. */
void functions_sort(GArray *functions);

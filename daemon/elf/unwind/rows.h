/* Collects unwind rules for ranges of addresses from several sources, and encodes them as an unwind
 * table. The best source goes first, since a rule is used only where no earlier source gave one. */
#pragma once

#include <glib.h>

#include "base/cleanup.h"
#include "bpf/shared/unwind_table.h"
#include "elf/file/segments.h"
#include "elf/unwind/functions.h"

#define RULE_OF_KIND(k) ((struct unwind_rule){.kind = (k)})

struct rows;

/* A rule that holds from the end of the row before it. */
struct rule_row {
	uint64_t end;
	struct unwind_rule rule;
};

/* The functions whose call frame information is not enough, since some of it is wrong or cannot be
 * expressed. */
struct unclear {
	GArray *functions; /* Of struct unwind_function. */
	/* Where one rule was given for a whole function and is wrong in places, that rule. */
	struct rows *hints;
};

/* Borrows `segments`, which must outlive the result. */
struct rows *rows_new(const struct segments *segments);
void rows_free(struct rows *rows);
DEFINE_AUTO_FREE(rows)

/* Returns true if the range lies in one executable segment, and within the first 4 GiB of the file,
 * which is all that a table can describe. */
bool rows_is_code(const struct rows *rows, uint64_t start, uint64_t end);
/* These add a rule or a function's extent. Ranges may come in any order, and a range that is not
 * code is ignored. */
void rows_add(struct rows *rows, uint64_t start, uint64_t end, struct unwind_rule rule);
void rows_add_function(struct rows *rows, uint64_t start, uint64_t end);
/* Ends the current source, and merges its rules into the gaps that earlier sources left. The
 * functions below see only committed rules. */
void rows_commit(struct rows *rows);

/* Returns the rule at `address`, or NULL. The pointer is valid until the next rows_add(). */
const struct unwind_rule *rows_find(const struct rows *rows, uint64_t address);
/* Finds the first range without rules between *start and `limit`, and sets *start and *ret_end to
 * it. Returns false if there is none. */
bool rows_next_gap(const struct rows *rows, uint64_t *start, uint64_t limit, uint64_t *ret_end);

GBytes *rows_encode(const struct rows *rows);
/* Returns the functions that were added, in the same form as unwind_functions(). */
GArray *rows_functions(struct rows *rows);

/* Sorts an array of struct unwind_function, and drops those that overlap an earlier one. */
void functions_sort(GArray *functions);

/* Finds call frame information that its function's instructions contradict. Hand-written assembly
 * often declares a function and then says nothing of its pushes. Each processor implements this in
 * its code/ folder. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct rule_check;
struct segments;

/* Borrows `segments`. */
struct rule_check *rule_check_new(const struct segments *segments);
void rule_check_free(struct rule_check *check);
DEFINE_AUTO_FREE(rule_check)

/* Checks the rows of the function at `start`, an array of struct rule_row. Returns false if some
 * cannot be trusted, and makes those UNWIND_UNSUPPORTED. Functions must come in the order of their
 * addresses. */
bool rule_check_function(struct rule_check *check, uint64_t start, GArray *rows);

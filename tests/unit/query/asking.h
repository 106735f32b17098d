/* Puts a Query to the code of profd-query, within the test's process. */
#pragma once

#include "tests/unit/query/recording.h"

/* Reads the scratch folder's roots in the order of their names. The parameters are the members of a
 * JSON object, with ' for ". What comes back is valid until the next question, and has a line for:
 *   a line         its text
 *   a table's row  the cells that `keys` names, joined by "|", with "-" for an empty one, and then
 *                  its style if `keys` has "style"
 *   a remark       "# " and its text
 *   a warning      "warning: " and its text
 *   an error       "error: " and its message, or else its name
 * and the bytes of an export as they are. */
const char *ask(const struct scratch *scratch, const char *keys, const char *parameters);
/* The same, but only the rows, bytes and error. */
const char *ask_data(const struct scratch *scratch, const char *keys, const char *parameters);
/* All rows, lines, warnings and the result, as the JSON that was sent. */
const char *ask_json(const struct scratch *scratch, const char *parameters);
/* What the progress reports of a slow answer say, a line each. */
const char *ask_progress(const struct scratch *scratch, const char *parameters);

/* Stands in for the request's max_stacks, unless it is 0. */
extern uint32_t asking_max_stacks;

#define assert_has(text, part) check_has(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_has(text, part, false, __FILE__, __LINE__)
void check_has(const char *text, const char *part, bool wanted, const char *file, int line);

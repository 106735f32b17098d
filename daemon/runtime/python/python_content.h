/* Finds the parts of a CPython interpreter by their content, for a file that has no symbols for
 * them. Each function returns zeros unless exactly one thing in the file fits. */
#pragma once

#include "elf/file/segments.h"
#include "elf/unwind/functions.h"

/* `functions` is always the result of unwind_functions(). */

/* Returns whether the file has a constant that every version of CPython has. */
bool python_content_is_likely(const struct segments *segments);
/* Returns the version as PY_VERSION_HEX, without its micro number. */
uint64_t python_content_version(const struct segments *segments, const GArray *functions);
/* Returns the address and the size of _PyRuntime. Before 3.10 nothing sets it apart. */
GElf_Sym python_content_runtime(const struct segments *segments);
/* Returns the address of the field `tp_name` of PyCode_Type. */
uint64_t python_content_code_type_name(const struct segments *segments);
/* Returns the address and the size of the evaluation function. */
GElf_Sym python_content_evaluator(const struct segments *segments, const GArray *functions);

/* Returns the functions, other than `f`, that conditional branches in `f` lead into, up to `max` of
 * them. Profile-guided builds move rarely run code to separate parts, which have no symbols in a
 * stripped file. A call is never conditional, so these must be other parts of the same function. */
GArray *python_content_other_parts(const struct segments *segments, const GArray *functions,
				   struct unwind_function f, size_t max);

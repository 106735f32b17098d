/* Finds the function that a user means by [FILE:[LINE:]]NAME. FILE is the end of the path of the
 * function's source file or object. NAME is its name or symbol or, if nothing matches that way, the
 * last part of its name. */
#pragma once

#include "query/model/profile.h"

/* Sets *ret to the uint32_t indexes of the matching functions that have samples, heaviest first.
 * There are several only if no FILE or LINE could tell them apart. If the text is ambiguous or
 * matches nothing, sends the error to the client. */
int function_choose(const struct profile *p, const char *text, struct reply *reply, GArray **ret);

/* Returns the shortest text that selects this function. The caller g_free()s it. */
char *function_spelling(const struct profile *p, const struct function *f);

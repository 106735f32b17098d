/* Finds the function that a user means by [FILE:[LINE:]]NAME. FILE is the end of the path of its
 * source file or its object. NAME is its name or symbol or, failing that, the name's last part. */
#pragma once

#include "query/model/profile.h"

/* Gives the indexes of at least one function with samples, heaviest first. There are several only
 * if no FILE or LINE could tell them apart. If the text is ambiguous or fits none, sends the error.
 */
int function_choose(const struct profile *p, const char *text, struct reply *reply, GArray **ret);

/* The shortest text that chooses this function. The caller g_free()s it. */
char *function_spelling(const struct profile *p, const struct function *f);

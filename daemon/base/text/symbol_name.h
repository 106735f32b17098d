/* What both the writer and the readers of a symbol file know about the names in it. */
#pragma once

/* Separates the names of functions that were folded into one, as in "a | b | c | d | 7 more". */
#define SYMBOL_SEPARATOR " | "
#define SYMBOL_MAX_LISTED 4

/* Returns the symbol without the suffix that compilers add to a copy or piece of a function, such
 * as ".cold" or ".constprop.0". Do not use it for Go, where "main.cold" is a name. The caller
 * g_free()s the result. */
char *symbol_strip_clone(const char *symbol);

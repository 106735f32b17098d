/* Demangles C++ and Rust symbols into the names that their authors would write. It uses global
 * state and a signal, so only one thread may call it. */
#pragma once

#include <stdbool.h>

/* Longer names are cut, and end in "...". */
#define NAME_MAX_BYTES 4096

/* Returns the symbol without the suffix that compilers add to a copy or piece of a function, such
 * as ".cold" or ".constprop.0". Do not use it for Go, where "main.cold" is a name. The caller
 * g_free()s the result. */
char *demangle_strip_clone(const char *symbol);

/* Returns a C++ name without its parameters and return type, a Rust name without its hashes, and
 * any other symbol as it is. The result is always printable and bounded in length. The caller
 * g_free()s it. */
char *demangle(const char *symbol);

/* Whether the symbol is Rust's. Such symbols contain hashes, which differ from build to build. */
bool demangle_is_rust(const char *symbol);

/* Like text_printable(), but first cuts the text to NAME_MAX_BYTES. */
char *name_printable(const char *bytes);

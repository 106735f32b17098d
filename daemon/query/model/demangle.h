/* Demangles C++ and Rust symbols into the names that their authors would write. It uses global
 * state and a signal, so only one thread may call it. */
#pragma once

#include <stdbool.h>

#include "base/text/symbol_name.h"

/* Longer names are cut, and end in "...". */
#define NAME_MAX_BYTES 4096

/* Returns a C++ name without its parameters and return type, a Rust name without its hashes, and
 * any other symbol as it is. In a list of folded functions, each name is shown once. The result is
 * always printable and bounded in length. The caller g_free()s it. */
char *demangle(const char *symbol);

/* Whether the symbol is Rust's. Such symbols contain hashes, which differ from build to build. */
bool demangle_is_rust(const char *symbol);

/* Like text_printable(), but first cuts the text to NAME_MAX_BYTES. */
char *name_printable(const char *bytes);

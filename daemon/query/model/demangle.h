/* Turns a symbol into the name that its author would write. For one thread only. */
#pragma once

#include <stdbool.h>

/* Longer names are cut, and end in "...". */
#define NAME_MAX_BYTES 4096

/* The symbol without what compilers add to a copy or piece of a function, such as ".cold" and
 * ".constprop.0". Not for Go, where "main.cold" is a name. The caller g_free()s it. */
char *demangle_strip_clone(const char *symbol);

/* C++ without parameters and return type, Rust without hashes, anything else as it is; always
 * printable and bounded. The caller g_free()s it. */
char *demangle(const char *symbol);

/* Whether it is a Rust symbol. Those hold hashes, which differ from build to build. */
bool demangle_is_rust(const char *symbol);

/* text_printable() of at most NAME_MAX_BYTES. */
char *name_printable(const char *bytes);

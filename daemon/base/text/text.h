/* Turns names from profiled programs, which are arbitrary bytes, into text that is safe to
 * print. */
#pragma once

#include <string.h>

/* Returns a copy that is valid UTF-8 and cannot control a terminal. Invalid bytes become U+FFFD;
 * control characters, line separators and direction overrides become '?'. The caller g_free()s
 * it. */
char *text_printable(const char *bytes);

/* Returns what follows the last slash, or the whole path if it has none. */
static inline const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

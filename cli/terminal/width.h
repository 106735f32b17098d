/* Measures and truncates text by terminal columns. All text passed in must be printable UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

unsigned width_of(const char *text);
/* Returns how many bytes from the start fit in `width` columns. */
size_t width_prefix(const char *text, unsigned width);

enum cut {
	CUT_END,
	CUT_MIDDLE, /* For names and paths, whose ends say the most. */
};

/* Returns a copy of at most `width` columns, with an ellipsis where it was cut. The caller
 * g_free()s it. */
char *width_fit(const char *text, unsigned width, enum cut cut);

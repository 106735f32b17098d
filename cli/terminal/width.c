#include "cli/terminal/width.h"

#include <glib.h>

static unsigned character_width(const char *at)
{
	if ((unsigned char)*at < 0x80)
		return 1;
	gunichar c = g_utf8_get_char(at);
	return g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

unsigned width_of(const char *text)
{
	unsigned width = 0;
	while ((signed char)text[width] > 0)
		width++;
	for (text += width; *text; text = g_utf8_next_char(text))
		width += character_width(text);
	return width;
}

size_t width_prefix(const char *text, unsigned width)
{
	const char *at = text;
	for (; *at && character_width(at) <= width; at = g_utf8_next_char(at))
		width -= character_width(at);
	return (size_t)(at - text);
}

char *width_fit(const char *text, unsigned width, enum cut cut)
{
	unsigned left = width_of(text);
	if (left <= width)
		return g_strdup(text);
	const char *mark = g_get_charset(NULL) ? "…" : "...";
	if (width <= width_of(mark))
		return g_strndup(text, width_prefix(text, width));

	unsigned room = width - width_of(mark), tail_room = cut == CUT_MIDDLE ? room / 2 : 0;
	const char *tail = text;
	for (; *tail && (left > tail_room || !character_width(tail)); tail = g_utf8_next_char(tail))
		left -= character_width(tail);
	return g_strdup_printf("%.*s%s%s", (int)width_prefix(text, room - left), text, mark, tail);
}

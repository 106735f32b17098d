#include "base/text/text.h"

#include <glib.h>
#include <stdbool.h>

static bool steers_display(gunichar c)
{
	return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *text_printable(const char *bytes)
{
	char *text = g_utf8_make_valid(bytes, -1), *out = text;
	for (const char *in = text; *in;) {
		const char *next = g_utf8_next_char(in);
		if (steers_display(g_utf8_get_char(in)))
			*out++ = '?';
		else
			while (in < next)
				*out++ = *in++;
		in = next;
	}
	*out = '\0';
	return text;
}

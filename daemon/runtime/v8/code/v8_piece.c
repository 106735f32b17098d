#include "runtime/v8/code/v8_piece.h"

#define REPLACEMENT 0xfffd

static gunichar read_utf16(struct cursor *c)
{
	gunichar first = cursor_u16(c);
	struct cursor ahead = *c;
	gunichar second = cursor_u16(&ahead);
	if (first >> 10 != 0xd800 >> 10 || second >> 10 != 0xdc00 >> 10)
		return first;
	*c = ahead;
	return 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff));
}

char *v8_piece_text(struct cursor text)
{
	GString *out = g_string_sized_new(cursor_left(&text));
	while (cursor_left(&text)) {
		uint16_t head = cursor_u16(&text), size = head & ~V8_PIECE_IS_WIDE;
		const void *bytes = cursor_bytes(&text, size);
		for (struct cursor c = cursor_make(bytes, bytes ? size : 0); cursor_left(&c);) {
			gunichar one = head & V8_PIECE_IS_WIDE ? read_utf16(&c) : cursor_u8(&c);
			g_string_append_unichar(out,
						one && g_unichar_validate(one) ? one : REPLACEMENT);
		}
	}
	return g_string_free(out, FALSE);
}

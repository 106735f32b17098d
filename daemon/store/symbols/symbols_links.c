#include "store/symbols/symbols_links.h"

#include "base/buffer.h"

enum {
	HAS_DWARF = 1,
	HAS_DEBUG_FRAME = 2
};

void symbols_links_encode(const struct symbols_links *links, GByteArray *out)
{
	buffer_varint(out, (links->has_dwarf ? HAS_DWARF : 0) |
				   (links->has_debug_frame ? HAS_DEBUG_FRAME : 0));
	buffer_string(out, links->build_id);
	buffer_string(out, links->debuglink);
	buffer_uint(out, links->debuglink_crc, 4);
	buffer_string(out, links->alt_path);
	buffer_string(out, links->alt_build_id);
}

static void copy_string(struct cursor *c, char *to, size_t room)
{
	if (g_strlcpy(to, cursor_string(c), room) >= room)
		cursor_fail(c);
}

static bool is_hex(const char *text)
{
	size_t n = strspn(text, "0123456789abcdef");
	return text[n] == '\0' && n % 2 == 0;
}

void symbols_links_decode(struct cursor *c, struct symbols_links *ret)
{
	uint64_t flags = cursor_varint(c);
	struct symbols_links links = {
		.has_dwarf = flags & HAS_DWARF,
		.has_debug_frame = flags & HAS_DEBUG_FRAME,
	};
	copy_string(c, links.build_id, sizeof(links.build_id));
	copy_string(c, links.debuglink, sizeof(links.debuglink));
	links.debuglink_crc = cursor_u32(c);
	copy_string(c, links.alt_path, sizeof(links.alt_path));
	copy_string(c, links.alt_build_id, sizeof(links.alt_build_id));

	if (!is_hex(links.build_id) || !is_hex(links.alt_build_id) || strchr(links.debuglink, '/'))
		cursor_fail(c);
	if (!cursor_failed(c))
		*ret = links;
}

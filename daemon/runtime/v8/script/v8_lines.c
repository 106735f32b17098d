#include "runtime/v8/script/v8_lines.h"

#include <string.h>

#define MARKER "# sourceMappingURL="
#define MARKER_LENGTH (sizeof(MARKER) - 1)
/* An inline map is a URL. One that is longer is cut, and so counts as broken. */
#define MAX_URL_BYTES (16 << 20)
/* What may follow the comment, such as another comment. A marker that is further from the end is
 * part of the program, or belongs to one of the files that were joined. */
#define MAX_TRAILER_UNITS 128
#define FNV_PRIME UINT64_C(0x100000001b3)

struct v8_lines *v8_lines_new(uint32_t n_head, uint32_t max_lines)
{
	struct v8_lines *l = g_new(struct v8_lines, 1);
	*l = (struct v8_lines){.n_head = n_head,
			       .max_lines = max_lines,
			       .starts = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
			       .url = g_string_new(NULL)};
	g_array_set_size(l->starts, 1);
	return l;
}

void v8_lines_free(struct v8_lines *l)
{
	if (!l)
		return;
	g_array_unref(l->starts);
	g_string_free(l->url, TRUE);
	g_free(l);
}

static void match_comment(struct v8_lines *l, uint16_t unit)
{
	if (l->n_matched < MARKER_LENGTH) {
		l->n_matched = unit == MARKER[l->n_matched] ? l->n_matched + 1 : 0;
		if (l->n_matched == MARKER_LENGTH)
			g_string_truncate(l->url, 0);
	} else if (unit == '"' || unit == '`') { /* The marker was in a string. */
		g_string_truncate(l->url, 0);
		l->n_matched = 0;
	} else if (unit <= ' ') {
		l->n_matched = 0;
	} else {
		if (l->url->len < MAX_URL_BYTES)
			g_string_append_unichar(l->url, unit);
		l->url_end = l->length;
	}
}

static inline void add_unit(struct v8_lines *l, uint16_t unit)
{
	l->hash = (l->hash ^ (unit + 1)) * FNV_PRIME;
	if (++l->length == l->n_head)
		l->head_hash = l->hash;
	if (unit == '\n' && l->last == '\r')
		g_array_index(l->starts, uint32_t, l->starts->len - 1) = l->length;
	else if ((unit == '\n' || unit == '\r' || (unit | 1) == 0x2029) &&
		 !(l->is_too_large |= l->starts->len >= l->max_lines))
		g_array_append_val(l->starts, l->length);
	if (l->n_matched || (unit == '#' && l->last == '/'))
		match_comment(l, unit);
	l->last = unit;
}

void v8_lines_add(struct v8_lines *l, const void *text, size_t size, bool is_wide)
{
	const uint8_t *bytes = text;
	for (size_t i = 0; i + is_wide < size; i += 1 + is_wide)
		add_unit(l, is_wide ? bytes[i] | bytes[i + 1] << 8 : bytes[i]);
}

size_t v8_lines_add_utf8(struct v8_lines *l, const char *text, size_t size)
{
	size_t at = 0;
	while (at < size) {
		gunichar c = (uint8_t)text[at];
		if (c >= 0x80 &&
		    !g_unichar_validate(c = g_utf8_get_char_validated(text + at, size - at)))
			break;
		if (c > 0xffff)
			add_unit(l, 0xd800 + ((c - 0x10000) >> 10));
		add_unit(l, c > 0xffff ? 0xdc00 + (c & 0x3ff) : c);
		at = g_utf8_next_char(text + at) - text;
	}
	return at;
}

const char *v8_lines_map_url(const struct v8_lines *l)
{
	return l->url->len && l->length - l->url_end <= MAX_TRAILER_UNITS ? l->url->str : NULL;
}

GBytes *v8_lines_starts(const struct v8_lines *l)
{
	size_t n = l->starts->len;
	uint32_t *starts = g_new(uint32_t, n + 1);
	memcpy(starts, l->starts->data, n * sizeof(*starts));
	starts[n] = l->length + 1;
	return g_bytes_new_take(starts, (n + 1) * sizeof(*starts));
}

uint32_t v8_lines_find(GBytes *starts, int32_t position, uint32_t *ret_start)
{
	size_t size;
	const uint32_t *at = g_bytes_get_data(starts, &size);
	size_t low = 0, high = size / sizeof(*at) - 1;
	if (position < 0 || (uint32_t)position >= at[high])
		return 0;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		*(at[middle] <= (uint32_t)position ? &low : &high) = middle;
	}
	*ret_start = at[low];
	return low + 1;
}

/* Fuzzes what reads a script: its record, with the name in it, and the scan of its text. */
#include <assert.h>

#include "runtime/v8/script/v8_text.h"

static void keep_listing(struct v8_listing *listing)
{
}

static void check_record(const uint8_t *data, size_t size, GBytes *starts)
{
	struct v8_code_record r = {.script = {.length = size / 2, .is_wide = size & 1}};
	r.sizes[V8_PART_NAME] = r.sizes[V8_PART_SCRIPT] = size / 4;
	r.sizes[V8_PART_SOURCE] = size / 2;
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_byte_array_append(g_byte_array_append(bytes, (const void *)&r, sizeof(r)), data, size);
	struct cursor record = cursor_make(bytes->data, bytes->len);
	struct v8_script *s = (struct v8_script *)v8_script_decode(&record);
	if (!s)
		return;
	v8_lines_free(v8_text_from_head(&s->facts, 4));
	struct v8_listing listing = {starts};
	v8_script_settle(s, &listing, keep_listing);
	for (int32_t position = -1; position < 64; position++) {
		struct runtime_function f = {.name = "f"};
		assert(s->source.locate(&s->source, 0, position, &f) <= INT32_MAX && f.file);
	}
	g_rc_box_release_full(s, v8_script_clear);
	assert(!v8_script_any_unready());
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* The result must not depend on where the text is cut into pieces. */
	const char *text = (const char *)data;
	auto_free(v8_lines) whole = v8_lines_new(3, 64);
	auto_free(v8_lines) pieces = v8_lines_new(3, 64);
	size_t n_valid = v8_lines_add_utf8(whole, text, size);
	size_t at = v8_lines_add_utf8(pieces, text, size / 2);
	assert(at + v8_lines_add_utf8(pieces, text + at, size - at) == n_valid);
	g_autoptr(GBytes) starts = v8_lines_starts(whole);
	g_autoptr(GBytes) again = v8_lines_starts(pieces);
	assert(g_bytes_equal(starts, again) && whole->hash == pieces->hash);
	assert(g_strcmp0(v8_lines_map_url(whole), v8_lines_map_url(pieces)) == 0);
	check_record(data, size, starts);
	return 0;
}

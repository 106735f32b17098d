/* Fuzzes the readers of V8's names and tables, which a process makes as it likes. The input is a
 * version, a tier and the parts of a record. They describe a function, and then code that has it.
 */
#include <assert.h>

#include "base/buffer.h"
#include "runtime/common/code_catalog.h"
#include "runtime/v8/code/v8_code.h"
#include "track/user_stack.h"

static const struct runtime runtime = {.clear_code = v8_code_clear};
static struct runtime_code *function;

static struct runtime_code *hold(const struct code_catalog *catalog, const struct runtime *unused,
				 uint64_t id)
{
	return function && id ? g_rc_box_acquire(function) : NULL;
}

static struct runtime_code *decode(struct v8_code_record r, struct cursor in)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	for (int i = 0; i < V8_N_PARTS; i++) {
		size_t size = cursor_u8(&in);
		r.sizes[i] = size = MIN(size, cursor_left(&in));
		buffer_bytes(bytes, cursor_bytes(&in, size), size);
	}
	g_byte_array_prepend(bytes, (const guint8 *)&r, sizeof(r));
	struct cursor record = cursor_make(bytes->data, bytes->len);
	struct runtime_code *code = v8_code_decode(&record, NULL, hold);
	if (code)
		code->runtime = &runtime;
	return code;
}

static void check_frames(const struct runtime_code *code)
{
	struct user_frame frames[4];
	for (int32_t i = 0; code && i < 512; i++) {
		uint32_t n = v8_code_expand(code, i / 2 | i % 2 * V8_PLACE_IS_LEAF, frames,
					    G_N_ELEMENTS(frames));
		assert(n >= 1 && n <= G_N_ELEMENTS(frames));
		assert(i || !frames[0].function ||
		       g_utf8_validate(frames[0].function->name, -1, NULL));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t versions[] = {1002, 1103, 1204, 1306, 1401, 1406};
	struct cursor in = cursor_make(data, size);
	struct v8_code_record r = {.kind = V8_RECORD_FUNCTION,
				   .version = versions[cursor_u8(&in) % G_N_ELEMENTS(versions)]};
	uint32_t kind = V8_RECORD_BASELINE + cursor_u8(&in) % 3;
	uint32_t widths = cursor_u16(&in), first_exit = cursor_u8(&in);
	function = decode(r, in);
	assert(function);
	check_frames(function);

	r.kind = kind;
	r.optimized.safepoint_widths = widths;
	r.optimized.first_exit = first_exit;
	struct runtime_code *code = decode(r, in);
	check_frames(code);
	runtime_code_unref(code);
	runtime_code_unref(g_steal_pointer(&function));
	return 0;
}

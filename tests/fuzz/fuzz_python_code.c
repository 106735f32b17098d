/* Fuzzes the readers of a code object's strings and line table, which a process makes as it likes.
 */
#include <assert.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "bpf/shared/records.h"
#include "runtime/common/code_catalog.h"
#include "runtime/python/python_lines.h"
#include "runtime/python/python_runtime.h"
#include "track/user_stack.h"

static void check_lines(const GArray *runs)
{
	uint32_t start = 0;
	for (guint i = 0; i < runs->len; i++) {
		const struct python_run *run = &g_array_index(runs, struct python_run, i);
		assert(start < run->end && python_lines_find(runs, start) == run->line);
		start = run->end;
	}
	assert(python_lines_find(runs, start) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_make(data, size);
	struct python_code_record code = {
		.head = {RECORD_RUNTIME_CODE, runtime_number(&python_runtime), 1}};
	code.line_format = cursor_u8(&in) % 3;
	code.first_line = (int32_t)cursor_u32(&in);
	uint8_t width = 1 << cursor_u8(&in) % 3;
	g_autoptr(GByteArray) texts = g_byte_array_new();
	for (int i = 0; i < N_PYTHON_TEXTS; i++) {
		code.widths[i] = width;
		code.sizes[i] = cursor_left(&in);
		buffer_bytes(texts, in.at, cursor_left(&in));
	}
	g_byte_array_prepend(texts, (const guint8 *)&code, sizeof(code));

	__u64 epoch;
	auto_free(code_catalog) c = code_catalog_new(1 << 20, &epoch);
	code_catalog_add(c, texts->data, texts->len);
	const struct runtime_code *found = code_catalog_find_code(c, 1);
	struct user_frame frame;
	assert(found && python_expand(found, 0, &frame, 1) == 1 && frame.function->name);

	g_autoptr(GArray) runs = python_lines_decode(code.line_format, code.first_line, in.at,
						     cursor_left(&in), false);
	check_lines(runs);
	return 0;
}

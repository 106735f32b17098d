/* Fuzzes the readers of a code object's strings and line table, which a process makes as it likes.
 */
#include <assert.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "bpf/shared/records.h"
#include "runtime/common/code_catalog.h"
#include "runtime/python/python_lines.h"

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
	struct python_code_record code = {.type = RECORD_PYTHON_CODE, .id = 1};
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

	auto_free(python_catalog) c = python_catalog_new(1 << 20);
	python_catalog_add(c, texts->data, texts->len);
	struct {
		struct python_stack_record head;
		struct python_frame frame;
	} stack = {{RECORD_PYTHON_STACK, 1, 2}, {.code = 1}};
	python_catalog_add(c, &stack, sizeof(stack));
	struct python_sample sample = python_catalog_find(c, &(struct python_ref){.stack = 2});
	check_lines(sample.stack->frames[0].code->lines);
	return 0;
}

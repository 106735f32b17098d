/* Each supported version of CPython is a row of offsets. tests/python/layout.c checks a row against
 * that version's own headers, and prints the values that a new row needs. */
#include "runtime/python/python_versions.h"

#include <stddef.h>

#define FIRST_RELEASE_CANDIDATE 0xc0

/* `head` is the size of an object's header. `ascii` and `wide` are the header sizes of an ASCII
 * string and of any other compact string. */
#define OBJECTS(head, ascii, wide, kind_bit)                                                  \
	.object_type = -8 + (head), .object_length = (head), .type_name = (head) + 8,         \
	.bytes_data = (head) + 16, .string_state = (head) + 16, .string_ascii_data = (ascii), \
	.string_wide_data = (wide), .string_kind_bit = (kind_bit)

/* clang-format off */
#define FRAME_OBJECTS /* Up to 3.10. */ \
	.runtime_interpreters = 32, .interpreter_threads = 8, \
	.thread_next = 8, .thread_id = 176, .thread_frame = 24, \
	.frame_previous = 24, .frame_code = 32, \
	.code_first_line = 40, .code_file = 104, .code_name = 112, .code_lines = 120, \
	.code_plain_name = 112, \
	OBJECTS(16, 48, 72, 2)
#define SHIMS /* From 3.12. */ \
	.thread_next = 8, .frame_code = 0, .frame_previous = 8, .frame_instruction = 56, \
	.line_format = PYTHON_LINES_3_11
#define NUMBERED_CODE(head) /* From 3.12. `head` is as above. */ \
	.code_first_line = (head) + 52, .code_version = (head) + 76, .code_file = (head) + 96, \
	.code_plain_name = (head) + 104, .code_name = (head) + 112, .code_lines = (head) + 120

static const struct row {
	unsigned minor;
	bool free_threaded;
	struct python_layout layout;
} rows[] = {
	{8, false, {FRAME_OBJECTS, .frame_instruction = 104, .instruction_unit = 1,
		.line_format = PYTHON_LINES_3_6}},
	{9, false, {FRAME_OBJECTS, .frame_instruction = 104, .instruction_unit = 1,
		.line_format = PYTHON_LINES_3_6}},
	{10, false, {FRAME_OBJECTS, .frame_instruction = 96, .instruction_unit = 2,
		.thread_mark = 48, .line_format = PYTHON_LINES_3_10}},
	{11, false, {OBJECTS(16, 48, 72, 2), .runtime_interpreters = 40, .interpreter_threads = 16,
		.thread_next = 8, .thread_id = 152, .thread_cframe = 56, .thread_frame = 8,
		.cframe_previous = 16,
		.frame_code = 32, .frame_previous = 48, .frame_instruction = 56, .frame_is_entry = 68,
		.code_first_line = 72, .code_file = 112, .code_name = 128, .code_lines = 136,
		.code_plain_name = 120,
		.code_first_traceable = 168, .code_bytecode = 184, .line_format = PYTHON_LINES_3_11}},
	{12, false, {SHIMS, NUMBERED_CODE(16), OBJECTS(16, 40, 56, 2),
		.runtime_interpreters = 40, .interpreter_threads = 72,
		.thread_id = 136, .thread_cframe = 56, .thread_frame = 0, .cframe_previous = 8,
		.frame_owner = 70, .code_first_traceable = 176, .code_bytecode = 192}},
	{13, false, {SHIMS, NUMBERED_CODE(16), OBJECTS(16, 40, 56, 2),
		.thread_id = 152, .thread_frame = 72, .frame_owner = 70,
		.code_first_traceable = 184, .code_bytecode = 200}},
	{13, true, {SHIMS, NUMBERED_CODE(32), OBJECTS(32, 56, 72, 2),
		.thread_id = 152, .thread_frame = 72, .frame_owner = 70,
		.code_first_traceable = 200, .code_bytecode = 216}},
	{14, false, {SHIMS, NUMBERED_CODE(16), OBJECTS(16, 40, 56, 2),
		.thread_id = 152, .thread_frame = 72, .frame_owner = 74,
		.code_first_traceable = 192, .code_bytecode = 208}},
	{14, true, {SHIMS, NUMBERED_CODE(32), OBJECTS(32, 56, 72, 8),
		.thread_id = 152, .thread_frame = 72, .frame_copy = 72, .frame_owner = 78,
		.code_first_traceable = 208, .code_copies = 224, .code_bytecode = 232}},
	{15, false, {SHIMS, NUMBERED_CODE(16), OBJECTS(16, 40, 56, 2),
		.thread_id = 176, .thread_frame = 72, .frame_owner = 74,
		.code_first_traceable = 192, .code_bytecode = 208}},
	{15, true, {SHIMS, NUMBERED_CODE(32), OBJECTS(32, 56, 72, 8),
		.thread_id = 176, .thread_frame = 72, .frame_copy = 72, .frame_owner = 78,
		.code_first_traceable = 208, .code_copies = 224, .code_bytecode = 232}},
};
/* clang-format on */

bool python_is_preview(const struct python_facts *facts)
{
	uint8_t release = (uint8_t)facts->version;
	return release && release < FIRST_RELEASE_CANDIDATE;
}

static bool take_debug_offsets(const struct python_facts *facts, struct python_layout *l)
{
	const uint64_t *words = facts->runtime_start;
	l->runtime_interpreters = (uint16_t)words[DEBUG_INTERPRETERS];
	l->interpreter_next = (uint16_t)words[DEBUG_NEXT];
	l->interpreter_threads = (uint16_t)words[DEBUG_THREADS];
	return python_has_debug_offsets(facts) &&
	       (words[DEBUG_INTERPRETERS] | words[DEBUG_NEXT] | words[DEBUG_THREADS]) <= UINT16_MAX;
}

static void set_sizes(struct python_layout *l)
{
	uint16_t last_byte = l->frame_is_entry | l->frame_owner;
	l->frame_size = last_byte ? last_byte + 1 : l->frame_instruction + 4;
	l->code_size = l->code_bytecode ? l->code_bytecode : l->code_lines + 8;
}

bool python_versions_find(const struct python_facts *facts, struct python_layout *ret)
{
	if (python_is_preview(facts))
		return false;
	for (const struct row *row = rows; row < rows + sizeof(rows) / sizeof(*rows); row++) {
		if (facts->version >> 16 != PYTHON_VERSION(3, row->minor) >> 16 ||
		    row->free_threaded != python_is_free_threaded(facts))
			continue;
		struct python_layout layout = row->layout;
		if (!layout.runtime_interpreters && !take_debug_offsets(facts, &layout))
			return false;
		set_sizes(&layout);
		*ret = layout;
		return true;
	}
	return false;
}

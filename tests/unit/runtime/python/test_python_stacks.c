/* From BPF's records to merged stacks, in the states that a real process shows only by chance. */
#include "base/buffer.h"
#include "base/clock.h"
#include "bpf/shared/records.h"
#include "runtime/common/frame_merge.h"
#include "runtime/python/python_runtime.h"
#include "tests/unit/unit.h"
#include "track/runtime_file.h"

#define EVAL_OFFSET 0x100
#define MOVED_OFFSET 0x900
#define STACK_ID 1000

static __u64 epoch;

static const char *name_of(const struct runtime_code *code)
{
	struct user_frame frame;
	assert_int_equal(python_expand(code, 0, &frame, 1), 1);
	return frame.function->name;
}

/* Tidies as if that much time had passed. */
static bool begins_epoch(struct code_catalog *c, uint64_t later_ns)
{
	uint64_t before = epoch;
	code_catalog_tidy(c, clock_ns(CLOCK_MONOTONIC) + later_ns);
	return epoch != before;
}

static void add_code(struct code_catalog *c, uint64_t id, const void *name, uint32_t size,
		     uint8_t width)
{
	struct python_code_record r = {
		.head = {RECORD_RUNTIME_CODE, runtime_number(&python_runtime), id},
		.first_line = 7,
		.sizes = {size, 0, 0, size},
		.widths = {width, 1, 1, width}};
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	buffer_bytes(bytes, &r, sizeof(r));
	buffer_bytes(bytes, name, size);
	buffer_bytes(bytes, name, size);
	code_catalog_add(c, bytes->data, bytes->len);
}

/* Leaf first: a letter is a frame, "?" one whose code was lost, "-" one that has not started, "i"
 * an inferred one, and "|" ends a call of the evaluation function. */
static struct runtime_sample add_stack(struct code_catalog *c, uint64_t id, const char *text)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct runtime_frame));
	for (const char *at = text; *at; at++) {
		struct runtime_frame frame = {*at, *at == '-' ? -2 : 0,
					      at[1] == '|' ? RUNTIME_FRAME_ENTRY : 0};
		if (*at == '|')
			frame = (struct runtime_frame){.flags = RUNTIME_FRAME_ENTRY |
								RUNTIME_FRAME_SHIM};
		else if (*at != '?')
			add_code(c, *at, at, 1, 1);
		frame.flags |= *at == 'i' ? RUNTIME_FRAME_INFERRED : 0;
		at += *at != '|' && at[1] == '|';
		g_array_append_val(frames, frame);
	}
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	struct runtime_stack_record r = {RECORD_RUNTIME_STACK, frames->len, id};
	buffer_bytes(bytes, &r, sizeof(r));
	buffer_bytes(bytes, frames->data, frames->len * sizeof(struct runtime_frame));
	code_catalog_add(c, bytes->data, bytes->len);
	return code_catalog_find_stack(c, &(struct runtime_ref){*text ? id : 0, 0, RUNTIME_WHOLE});
}

/* In `native`, leaf first, "E" is the evaluation function, "M" its moved part, "J" generated
 * code, "G" greenlet, and any other character other code. In the result "?" is an unread frame, and
 * a last "~" says it is cut. */
static void assert_merge(const char *native, enum stack_end native_end, const char *python,
			 enum runtime_end python_end, const char *expected)
{
	struct runtime_file *build = runtime_file_new(
		&python_runtime,
		&(struct python_facts){.eval = {{EVAL_OFFSET, EVAL_OFFSET + 1},
						{MOVED_OFFSET, MOVED_OFFSET + 1}}});
	struct object object = {.runtime = build};
	struct mapped_file *file = mapped_file_new("/python", 1);
	file->object = &object;
	struct mapping mapping = {.file = file}, anonymous = {0};
	struct mapping greenlet = {.file = mapped_file_new("/_greenlet.so", 2)};
	g_autofree struct user_stack *stack = g_new0(struct user_stack, 1);
	stack->end = native_end;
	for (const char *at = native; *at; at++)
		stack->frames[stack->n_frames++] =
			(struct user_frame){.mapping = *at == 'J'   ? &anonymous
						       : *at == 'G' ? &greenlet
								    : &mapping,
					    .address = *at == 'E'   ? EVAL_OFFSET
						       : *at == 'M' ? MOVED_OFFSET
								    : *at};

	auto_free(code_catalog) c = code_catalog_new(1 << 20, &epoch);
	struct runtime_sample sample = add_stack(c, STACK_ID, python);
	sample.end = python_end;
	bool has_unread = frame_merge_beside(build, &sample, stack);

	g_autoptr(GString) text = g_string_new("");
	for (const struct user_frame *f = stack->frames; f < stack->frames + stack->n_frames; f++)
		g_string_append_c(text, f->function && !*f->function->name ? '?'
					: f->function                      ? *f->function->name
					: f->address == EVAL_OFFSET        ? 'E'
					: f->address == MOVED_OFFSET       ? 'M'
									   : (char)f->address);
	g_string_append(text, stack_end_is_cut(stack->end) ? "~" : "");
	assert_string_equal(text->str, expected);
	assert_int_equal(has_unread, strchr(expected, '?') != NULL);
	file->object = NULL;
	mapped_file_unref(file);
	mapped_file_unref(greenlet.file);
	runtime_file_unref(build);
}

static void each_group_goes_under_its_call(void **state)
{
	assert_merge("1E2M3", STACK_WHOLE, "ab|c|", RUNTIME_WHOLE, "1abE2cM3");
	assert_merge("E1E2E3", STACK_WHOLE, "a||b|", RUNTIME_WHOLE, "aE1E2bE3");
	assert_merge("E1", STACK_WHOLE, "a-b|", RUNTIME_WHOLE, "abE1");
	assert_merge("12", STACK_WHOLE, "", RUNTIME_WHOLE, "12");
}

static void a_call_that_has_no_frame_yet_shifts_nothing(void **state)
{
	assert_merge("E1E2", STACK_WHOLE, "a|", RUNTIME_WHOLE, "E1aE2");
}

static void a_greenlet_has_the_innermost_calls(void **state)
{
	assert_merge("EGE2", STACK_WHOLE, "a|", RUNTIME_WHOLE, "aEGE2");
	assert_merge("EGE2E3", STACK_WHOLE, "a|", RUNTIME_WHOLE, "aEGE2E3");
	assert_merge("GEGEGE3", STACK_WHOLE, "a|", RUNTIME_WHOLE, "GaEGEGE3");
	assert_merge("E1EGE3", STACK_WHOLE, "a|", RUNTIME_WHOLE, "E1aEGE3");
}

static void other_calls_without_frames_are_marked(void **state)
{
	assert_merge("E1E2E3", STACK_WHOLE, "a|", RUNTIME_WHOLE, "aE1?E2?E3");
	assert_merge("123E4E5", STACK_WHOLE, "a|", RUNTIME_WHOLE, "123?E4aE5");
	assert_merge("E1E2EGE", STACK_WHOLE, "a|", RUNTIME_WHOLE, "aE1?E2?EGE");
}

static void python_frames_outlast_a_cut_native_stack(void **state)
{
	assert_merge("1E2", STACK_CUT_DEPTH, "a|b|c|", RUNTIME_WHOLE, "1aE2bc~");
	assert_merge("1", STACK_CUT_FP, "ab|", RUNTIME_WHOLE, "1ab~");
	assert_merge("1E2", STACK_WHOLE, "a|b|", RUNTIME_WHOLE, "1abE2");
}

static void inferred_frames_need_an_evaluator(void **state)
{
	assert_merge("1E2", STACK_WHOLE, "ia|", RUNTIME_WHOLE, "1iaE2");
	assert_merge("12", STACK_WHOLE, "ia|", RUNTIME_WHOLE, "12");
	assert_merge("12", STACK_WHOLE, "ia", RUNTIME_UNREADABLE, "12");
	assert_merge("1", STACK_CUT_FP, "ia|", RUNTIME_WHOLE, "1ia~");
}

/* `python -X perf` calls the evaluation function through a stub, once for each Python call. */
static void a_stub_above_each_evaluator_shifts_nothing(void **state)
{
	assert_merge("EJ1EJ2EJ3", STACK_WHOLE, "a|b|c|", RUNTIME_WHOLE, "aEJ1bEJ2cEJ3");
	assert_merge("J1EJ2EJ3", STACK_WHOLE, "b|c|", RUNTIME_WHOLE, "J1bEJ2cEJ3");
	assert_merge("EJ1EJ2EJ3", STACK_WHOLE, "b|c|", RUNTIME_WHOLE, "EJ1bEJ2cEJ3");
	assert_merge("EJ", STACK_CUT_FP, "a|b|", RUNTIME_WHOLE, "aEJb~");
}

static void what_was_not_read_is_marked(void **state)
{
	assert_merge("E1E2", STACK_WHOLE, "", RUNTIME_NOT_WALKED, "?E1?E2");
	assert_merge("E1E2", STACK_WHOLE, "", RUNTIME_WHOLE, "?E1?E2");
	assert_merge("E1", STACK_WHOLE, "", RUNTIME_WHOLE, "?E1");
	assert_merge("E1", STACK_WHOLE, "a?b|", RUNTIME_WHOLE, "a?bE1");
	assert_merge("E1E2", STACK_WHOLE, "a|b", RUNTIME_UNREADABLE, "aE1b?~");
	assert_merge("1E2", STACK_WHOLE, "", RUNTIME_UNREADABLE, "1?~");
}

static void the_largest_stacks_fit_together(void **state)
{
	g_autofree char *native = g_strnfill(UNWIND_MAX_FRAMES, '1');
	g_autofree char *python = g_strnfill(RUNTIME_MAX_FRAMES, 'a');
	g_autofree char *expected = g_strconcat(native, python, "?~", NULL);
	assert_merge(native, STACK_CUT_DEPTH, python, RUNTIME_TOO_DEEP, expected);
}

static void assert_name(const void *data, uint32_t size, uint8_t width, const char *expected)
{
	auto_free(code_catalog) c = code_catalog_new(1 << 20, &epoch);
	add_code(c, '?', data, size, width);
	const struct runtime_code *code = add_stack(c, STACK_ID, "?").stack->frames[0].code;
	assert_string_equal(code ? name_of(code) : "unread", expected);
}

static void strings_become_utf8(void **state)
{
	assert_name("gr\xf6\xdf", 4, 1, "größ");
	assert_name((uint16_t[]){0x441, 0xdce9, 0xd800, 0}, 8, 2, "с\xe9\uFFFD\uFFFD");
	assert_name((uint32_t[]){0x20bb7, 0x110000}, 8, 4, "𠮷\uFFFD");
	assert_name("abc", 3, 3, "unread");
	assert_name("abc", 3, 0, "unread");
}

static bool knows(const struct code_catalog *c, uint64_t id)
{
	struct runtime_sample sample =
		code_catalog_find_stack(c, &(struct runtime_ref){id, 0, RUNTIME_WHOLE});
	assert_int_equal(sample.end, sample.stack ? RUNTIME_WHOLE : RUNTIME_NOT_WALKED);
	return sample.stack;
}

static void a_full_catalog_begins_an_epoch_and_keeps_the_last_for_a_while(void **state)
{
	auto_free(code_catalog) c = code_catalog_new(40000, &epoch);
	struct runtime_stack *held = add_stack(c, STACK_ID, "ab|").stack;
	runtime_stack_ref(held);
	assert_false(begins_epoch(c, 1));
	for (uint64_t id = STACK_ID + 1; id < 2 * STACK_ID; id++)
		add_stack(c, id, "ab|");
	assert_false(knows(c, 2 * STACK_ID - 1));

	assert_true(begins_epoch(c, 2));
	assert_false(begins_epoch(c, 3));
	assert_true(knows(c, STACK_ID));
	assert_false(begins_epoch(c, NSEC_PER_SEC));
	assert_false(knows(c, STACK_ID));
	assert_string_equal(name_of(held->frames[1].code), "b");
	runtime_stack_unref(held);
}

static void a_process_that_floods_the_catalog_leaves_room_for_another(void **state)
{
	auto_free(code_catalog) c = code_catalog_new(40000, &epoch);
	const uint64_t flooder = 1ULL << RUNTIME_OWNER_SHIFT;
	for (uint64_t id = flooder; id < flooder + 1000; id++)
		add_stack(c, id, "ab|");
	assert_false(knows(c, flooder + 999));
	assert_string_equal(name_of(add_stack(c, STACK_ID, "cd|").stack->frames[0].code), "c");
	assert_true(begins_epoch(c, 1));
}

static void what_waiting_samples_keep_alive_is_claimed_once(void **state)
{
	auto_free(code_catalog) c = code_catalog_new(40000, &epoch);
	struct runtime_stack *first = add_stack(c, STACK_ID, "ab|").stack;
	size_t with_code = runtime_stack_claim_bytes(first);
	size_t without = runtime_stack_claim_bytes(add_stack(c, STACK_ID + 1, "ba|").stack);
	assert_in_range(without, 1, with_code / 2);
	assert_int_equal(runtime_stack_claim_bytes(first), 0);
}

static void assert_note(uint64_t version, const char *start)
{
	struct runtime_file *b =
		runtime_file_new(&python_runtime, &(struct python_facts){.version = version});
	assert_true(*start ? g_str_has_prefix(b->note, start) : !*b->note);
	runtime_file_unref(b);
}

static void an_unknown_version_gets_a_note(void **state)
{
	assert_note(0x030b02f0, "");
	assert_note(0x036300f0, "Python 3.99 has native stacks only");
	assert_note(0x030c00b1, "Python 3.12 alpha or beta has");
	assert_note(0x030d00f0, "Python 3.13 has"); /* It lacks the offsets for debuggers. */
	assert_note(PYTHON_VERSION_UNKNOWN,
		    "A Python has native stacks only: its file is stripped");
	assert_note(PYTHON_VERSION_OLD, "A Python older than 3.8 has");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_group_goes_under_its_call),
		cmocka_unit_test(a_call_that_has_no_frame_yet_shifts_nothing),
		cmocka_unit_test(a_greenlet_has_the_innermost_calls),
		cmocka_unit_test(other_calls_without_frames_are_marked),
		cmocka_unit_test(python_frames_outlast_a_cut_native_stack),
		cmocka_unit_test(inferred_frames_need_an_evaluator),
		cmocka_unit_test(a_stub_above_each_evaluator_shifts_nothing),
		cmocka_unit_test(what_was_not_read_is_marked),
		cmocka_unit_test(the_largest_stacks_fit_together),
		cmocka_unit_test(strings_become_utf8),
		cmocka_unit_test(a_process_that_floods_the_catalog_leaves_room_for_another),
		cmocka_unit_test(what_waiting_samples_keep_alive_is_claimed_once),
		cmocka_unit_test(a_full_catalog_begins_an_epoch_and_keeps_the_last_for_a_while),
		cmocka_unit_test(an_unknown_version_gets_a_note),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

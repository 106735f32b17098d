/* Which builds of V8 are read, and what the user is told about the others. */
#include "tests/unit/unit.h"

#include <glib.h>
#include <string.h>

#include "runtime/v8/v8_versions.h"

static struct v8_facts node_24(void)
{
	struct v8_facts facts = {.builtins_offset = 4096, .builtins_size = 2 << 20};
	for (int i = 0; i < N_V8_CONSTANTS; i++)
		facts.constants[i] = i >= V8_CONSTANT_TYPE_FUNCTION ? 200 + i : V8_ABSENT;
	facts.constants[V8_CONSTANT_MAJOR] = 13;
	facts.constants[V8_CONSTANT_MINOR] = 6;
	facts.constants[V8_CONSTANT_TAGGED_SIZE] = 8;
	facts.constants[V8_CONSTANT_FRAME_BUILTIN_EXIT] = 27;
	facts.constants[V8_CONSTANT_FUNCTION_SHARED] = 32;
	return facts;
}

static void instance_types_come_from_the_file(void **state)
{
	struct v8_facts facts = node_24();
	struct v8_process process;
	assert_null(v8_versions_find(&facts, &process));
	assert_int_equal(process.code.version, 1306);
	assert_int_equal(process.code.type_script, 200 + V8_CONSTANT_TYPE_SCRIPT);
	assert_int_equal(process.frames.type_instructions, 200 + V8_CONSTANT_TYPE_INSTRUCTIONS);
}

static void a_note_names_what_is_wrong(void **state)
{
	static const struct {
		enum v8_constant constant;
		int32_t value;
		const char *words;
	} cases[] = {
		{V8_CONSTANT_MAJOR, 15, "V8 15.6 has native stacks only: profd reads"},
		{V8_CONSTANT_MINOR, 106, "V8 13.106 has native stacks only: profd reads"},
		{V8_CONSTANT_MAJOR, V8_ABSENT, "does not export _ZN2v88internal7Version6major_E"},
		{V8_CONSTANT_TAGGED_SIZE, 4, "compressed pointers"},
		{V8_CONSTANT_TAGGED_SIZE, V8_ABSENT, "does not export v8dbg_TaggedSize"},
		{V8_CONSTANT_TYPE_SCOPE, V8_ABSENT, "does not export v8dbg_type_ScopeInfo"},
		{V8_CONSTANT_FUNCTION_SHARED, 24, "differs from Node's in v8dbg_class_JSFunction"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct v8_facts facts = node_24();
		struct v8_process process;
		facts.constants[cases[i].constant] = cases[i].value;
		g_autofree char *note = v8_versions_find(&facts, &process);
		assert_non_null(note);
		assert_non_null(strstr(note, cases[i].words));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instance_types_come_from_the_file),
		cmocka_unit_test(a_note_names_what_is_wrong),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

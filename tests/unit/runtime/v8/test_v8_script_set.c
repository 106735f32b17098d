/* What is kept of a process's scripts while no inspection gets to them. */
#include "runtime/common/code_catalog.h"
#include "runtime/v8/code/v8_code.h"
#include "runtime/v8/script/v8_script_set.h"
#include "tests/unit/unit.h"

#define BUDGET_BYTES (1 << 20)

static struct runtime_code *script;
static size_t script_bytes; /* Of those that are alive. */

static void clear_script(void *code)
{
	script_bytes -= ((struct runtime_code *)code)->bytes;
	v8_script_clear(code);
}

static const struct runtime of_scripts = {.clear_code = clear_script};

static struct runtime_code *take_script(const struct code_catalog *catalog,
					const struct runtime *runtime, uint64_t id)
{
	return g_steal_pointer(&script);
}

/* The catalog drops the function and its script right after the sample. */
static bool sample_new_script(void *set, struct runtime_process *process)
{
	struct v8_code_record r = {.script.length = 100000};
	struct cursor record = cursor_make(&r, sizeof(r));
	script = v8_script_decode(&record);
	script->runtime = &of_scripts;
	script_bytes += script->bytes;

	r = (struct v8_code_record){.kind = V8_RECORD_FUNCTION, .version = 1103};
	record = cursor_make(&r, sizeof(r));
	struct runtime_code *function = v8_code_decode(&record, NULL, take_script);
	bool is_ready = v8_script_set_prepare(set, process, function);
	g_rc_box_release_full(function, v8_code_clear);
	return is_ready;
}

static void scripts_that_wait_are_bounded_and_leave_room_for_other_processes(void **state)
{
	void *set = v8_script_set_open(BUDGET_BYTES);
	struct runtime_process flooding = {0}, other = {0};
	for (int i = 0; i < 10000; i++)
		assert_false(sample_new_script(set, &flooding));
	size_t flooded_bytes = script_bytes;
	assert_in_range(flooded_bytes, 1, BUDGET_BYTES / 4);
	assert_false(sample_new_script(set, &other));
	assert_true(script_bytes > flooded_bytes);

	v8_script_set_free_process(flooding.own);
	v8_script_set_free_process(other.own);
	assert_int_equal(script_bytes, 0);
	v8_script_set_close(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scripts_that_wait_are_bounded_and_leave_room_for_other_processes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

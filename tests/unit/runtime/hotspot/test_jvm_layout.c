/* The reader of vmStructs, and the notes on a JVM that cannot be read. */
#include "tests/unit/unit.h"

#include "runtime/hotspot/jvm/jvm_layout.h"
#include "tests/unit/runtime/hotspot/made_jvm.h"

#define ROWS_AT 512
#define DATA_AT 4090 /* So that the first name spans two pages. */

struct row {
	uint64_t class_name, name, type, is_static, value;
};

static struct made_jvm jvm;
static size_t n_rows, n_used;

static uint64_t put(const void *data, size_t size)
{
	memcpy(jvm.bytes + n_used, data, size);
	n_used += size;
	return MADE_START + n_used - size;
}

static uint64_t put_text(const char *text)
{
	return put(text, strlen(text) + 1);
}

static void add_static(const char *class_name, const char *name, uint32_t value)
{
	struct row row = {put_text(class_name), put_text(name), put_text("int"), true,
			  put(&value, sizeof(value))};
	memcpy(jvm.bytes + ROWS_AT + n_rows++ * sizeof(row), &row, sizeof(row));
}

static struct jvm_layout layout_of(uint32_t version, uint32_t n_threads)
{
	jvm = (struct made_jvm){
		.words = {
			[HOTSPOT_EXPORT_FIELDS] = MADE_START + ROWS_AT,
			[HOTSPOT_EXPORT_FIELD_STRIDE] = sizeof(struct row),
			[HOTSPOT_EXPORT_FIELD_NAME] = offsetof(struct row, name),
			[HOTSPOT_EXPORT_FIELD_TYPE] = offsetof(struct row, type),
			[HOTSPOT_EXPORT_FIELD_IS_STATIC] = offsetof(struct row, is_static),
			[HOTSPOT_EXPORT_FIELD_ADDRESS] = offsetof(struct row, value),
		}};
	n_rows = 0;
	n_used = DATA_AT;
	add_static("Abstract_VM_Version", "_vm_major_version", version);
	add_static("Threads", "_number_of_threads", n_threads);

	struct jvm_memory memory = made_jvm_memory(&jvm);
	auto_free(vm_structs) v = made_jvm_read(&memory);
	struct jvm_layout layout;
	jvm_layout_find(v, &memory, &layout);
	jvm_memory_forget(&memory);
	return layout;
}

static void an_unknown_version_is_named(void **state)
{
	struct jvm_layout layout = layout_of(99, 5);
	assert_int_equal(layout.state, JVM_UNSUPPORTED);
	assert_string_equal(layout.why,
			    "Java 99 has native stacks only: profd reads Java 8 to 25.");
}

static void the_first_missing_field_is_named(void **state)
{
	struct jvm_layout layout = layout_of(21, 5);
	assert_int_equal(layout.state, JVM_UNSUPPORTED);
	assert_string_equal(
		layout.why,
		"Java 21 has native stacks only: its vmStructs tables lack sizeof HeapBlock.");
}

static void a_jvm_that_is_starting_is_not_given_up(void **state)
{
	assert_int_equal(layout_of(21, 0).state, JVM_UNREADY);
}

static void one_fetch_shows_that_a_jvm_has_still_not_started(void **state)
{
	for (uint32_t n_threads = 0; n_threads < 3; n_threads++) {
		uint64_t thread_count = layout_of(21, n_threads).thread_count;
		struct jvm_memory memory = made_jvm_memory(&jvm);
		memory.n_fetches_left = 1;
		assert_int_equal(jvm_layout_is_early(&memory, thread_count), n_threads < 2);
		jvm_memory_forget(&memory);
	}
}

static void reading_stops_when_the_fetches_are_used_up(void **state)
{
	struct jvm_memory memory = made_jvm_memory(&jvm);
	memory.n_fetches_left = 1;
	jvm_memory_word(&memory, MADE_START + 4092);
	assert_false(memory.has_failed);
	jvm_memory_word(&memory, MADE_START + memory.block_bytes);
	assert_true(memory.has_failed);
	jvm_memory_forget(&memory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_unknown_version_is_named),
		cmocka_unit_test(the_first_missing_field_is_named),
		cmocka_unit_test(a_jvm_that_is_starting_is_not_given_up),
		cmocka_unit_test(one_fetch_shows_that_a_jvm_has_still_not_started),
		cmocka_unit_test(reading_stops_when_the_fetches_are_used_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

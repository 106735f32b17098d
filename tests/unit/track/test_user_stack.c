/* What becomes of the addresses that BPF sent, in a process with one small library. */
#include "store/unwind_file.h"
#include "tests/unit/unit.h"
#include "track/user_stack.h"

#define PID 10
#define NOW_NS 1000
#define MAPPED_NS 100
/* The library's code: a function whose frame has two words, and the thread's outermost one. */
#define CODE 0x10000
#define FUNCTION (CODE + 0x10)
#define ROOT (CODE + 0x110)
#define NOWHERE 0x90000
#define STACK 0x7000000

static struct processes all;
static struct process *process;
static struct object library;
static GBytes *table;
static struct user_stack stack;
static struct need need;
static struct generated_rules generated_rules;
static struct code_knowledge knowledge = {.rules = &generated_rules};
static struct {
	struct stack_copy head;
	uint64_t words[5][COPY_PAGE_SIZE / 8];
} copy;

static void on_removal(void *context, struct process *p)
{
}

static struct mapped_file *map(struct process *p, struct object *object, uint64_t since_ns)
{
	processes_map(&all, &p->space, (struct mapping){CODE, CODE + 0x1000, 0, since_ns}, "/l", 1);
	struct mapped_file *file = space_find(p->space, CODE)->file;
	file->state = object ? FILE_OBJECT : FILE_UNOPENED;
	file->object = object ? object_ref(object) : NULL;
	return file;
}

static int setup(void **state)
{
	const struct unwind_rule rules[] = {
		{.kind = UNWIND_NONE},
		{.kind = UNWIND_CFA,
		 .cfa_register = UNWIND_SP,
		 .cfa_offset = 16,
		 .ra_place = PLACE_AT_CFA,
		 .ra_offset = -8},
		{.kind = UNWIND_ROOT},
		{.kind = UNWIND_UNSUPPORTED},
	};
	const struct unwind_file_row rows[] = {{0, 1}, {0x100, 2}, {0x200, 3}, {0x300, 0}};
	table = unwind_file_encode(rows, G_N_ELEMENTS(rows), rules, G_N_ELEMENTS(rules));
	library = (struct object){
		.table_state = TABLE_LOADED,
		.cells = g_bytes_get_data(table, NULL),
		.n_cells = g_bytes_get_size(table) / sizeof(union unwind_cell),
	};
	knowledge.pages = code_pages_new(0);
	processes_init(&all, NULL, on_removal, NULL);
	processes_exec(&all, PID, 1);
	process = processes_get(&all, PID);
	map(process, &library, MAPPED_NS);
	return 0;
}

static int teardown(void **state)
{
	processes_clear(&all);
	code_pages_free(knowledge.pages);
	g_bytes_unref(table);
	return library.n_refs == 0 ? 0 : -1;
}

static enum stack_end resolve(struct raw_stack raw)
{
	raw.time_ns = NOW_NS;
	need = user_stack_resolve(&knowledge, process, process->space, &raw, &stack);
	return stack.end;
}

#define FRAMES(...)                                \
	.frames = (const uint64_t[]){__VA_ARGS__}, \
	.n_frames = sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)

/* A sample that BPF could not walk: `depth` frames of the function, called from `outermost`. */
static struct raw_stack copied(size_t depth, uint64_t outermost)
{
	static const uint64_t leaf = FUNCTION;
	copy.head = (struct stack_copy){
		.state = {.pc = FUNCTION, .registers[UNWIND_SP] = STACK, .known = UNWIND_ALL_KNOWN},
		.ranges = {{STACK, G_N_ELEMENTS(copy.words)}},
		.readable = UINT64_MAX,
	};
	const size_t per_page = G_N_ELEMENTS(copy.words[0]);
	for (size_t i = 1; i < 2 * depth; i += 2)
		copy.words[i / per_page][i % per_page] =
			1 + (i + 1 < 2 * depth ? FUNCTION : outermost);
	return (struct raw_stack){.end = WALK_UNKNOWN_CODE,
				  .frames = &leaf,
				  .n_frames = 1,
				  .copy = &copy.head,
				  .copy_size = sizeof(copy)};
}

static void a_walk_is_finished_in_the_copy(void **state)
{
	assert_int_equal(resolve(copied(300, ROOT)), STACK_WHOLE);
	assert_int_equal(stack.n_frames, 301);
	assert_int_equal(stack.frames[299].address, FUNCTION);
	assert_int_equal(stack.frames[300].address, ROOT);
	assert_int_equal(need.what, NEED_NOTHING);
	assert_true(stack.bpf_is_behind);
}

static void a_walk_goes_on_in_the_second_range(void **state)
{
	struct raw_stack raw = copied(600, ROOT);
	copy.head.ranges[0].n_pages = 1;
	assert_int_equal(resolve(raw), STACK_CUT_UNREADABLE);
	copy.head.ranges[1] = (struct copy_range){STACK + COPY_PAGE_SIZE, 2};
	assert_int_equal(resolve(raw), STACK_WHOLE);
}

static void a_walk_in_the_copy_says_why_it_was_cut(void **state)
{
	assert_int_equal(resolve(copied(UNWIND_MAX_FRAMES - 1, ROOT)), STACK_WHOLE);
	assert_int_equal(resolve(copied(UNWIND_MAX_FRAMES, ROOT)), STACK_CUT_DEPTH);
	assert_int_equal(stack.n_frames, UNWIND_MAX_FRAMES);

	assert_int_equal(resolve(copied(3, NOWHERE)), STACK_CUT_UNMAPPED);
	assert_int_equal(stack.n_frames, 3);
	assert_int_equal(resolve(copied(3, CODE + 0x210)), STACK_CUT_NO_RULE);
	/* No table covers this address, so its instructions are wanted. */
	assert_int_equal(resolve(copied(3, CODE + 0x310)), STACK_CUT_UNREADABLE);
	assert_int_equal(stack.n_frames, 4);
	assert_int_equal(need.what, NEED_INSPECTION);

	struct raw_stack raw = copied(300, ROOT);
	copy.head.readable = 1;
	assert_int_equal(resolve(raw), STACK_CUT_UNREADABLE);
	raw = copied(300, ROOT);
	raw.copy_size = sizeof(copy.head) + COPY_PAGE_SIZE;
	assert_int_equal(resolve(raw), STACK_CUT_UNREADABLE);
	raw.copy = NULL;
	assert_int_equal(resolve(raw), STACK_CUT_UNREADABLE);
}

static void a_sample_asks_for_its_file_and_then_for_the_table(void **state)
{
	map(process, NULL, MAPPED_NS);
	assert_int_equal(resolve(copied(2, ROOT)), STACK_CUT_NO_TABLE);
	assert_int_equal(need.what, NEED_INSPECTION);
	assert_ptr_equal(need.process, process);

	map(process, &library, MAPPED_NS);
	library.table_state = TABLE_ABSENT;
	assert_int_equal(resolve(copied(2, ROOT)), STACK_CUT_NO_TABLE);
	assert_int_equal(need.what, NEED_TABLE);
	assert_ptr_equal(mapping_object(need.mapping), &library);
}

static void what_has_failed_is_not_asked_for_again_at_once(void **state)
{
	library.table_state = TABLE_FAILED;
	library.table_retry_ns = NOW_NS + 1;
	resolve(copied(2, ROOT));
	assert_int_equal(need.what, NEED_NOTHING);
	library.table_retry_ns = NOW_NS;
	resolve(copied(2, ROOT));
	assert_int_equal(need.what, NEED_TABLE);

	map(process, NULL, MAPPED_NS)->missed_by = process->serial;
	assert_int_equal(resolve(copied(2, ROOT)), STACK_CUT_NO_TABLE);
	assert_int_equal(need.what, NEED_NOTHING);
}

static void a_child_that_has_ended_borrows_the_mappings_of_an_older_parent(void **state)
{
	struct process *parent = processes_get(&all, 20);
	processes_fork(&all, 20, 21, 2);
	process = processes_get(&all, 21);
	resolve(copied(2, ROOT));
	assert_ptr_equal(need.process, process);

	process->maps_tried = true;
	resolve(copied(2, ROOT));
	assert_ptr_equal(need.process, parent);

	map(parent, &library, 0);
	parent->space->complete = true;
	assert_int_equal(resolve(copied(2, ROOT)), STACK_WHOLE);
}

static void a_walk_by_the_table_of_an_unloaded_library_is_void(void **state)
{
	struct raw_stack raw = {.mappings_ns = MAPPED_NS, .end = WALK_ROOT, FRAMES(FUNCTION, ROOT)};
	process->published = space_ref(process->space);
	process->published_ns = MAPPED_NS;
	assert_int_equal(resolve(raw), STACK_WHOLE);

	map(process, &library, MAPPED_NS + 1);
	assert_int_equal(resolve(raw), STACK_WHOLE);

	static struct object other;
	map(process, &other, MAPPED_NS + 2);
	assert_int_equal(resolve(raw), STACK_CUT_UNMAPPED);
	assert_int_equal(stack.n_frames, 1);
	assert_true(stack.bpf_is_behind);
}

static void a_chain_of_frame_pointers_is_whole_only_if_it_ends_at_a_root(void **state)
{
	const enum walk_end fp = WALK_BY_KERNEL;
	assert_int_equal(resolve((struct raw_stack){.end = fp, FRAMES(FUNCTION, FUNCTION)}),
			 STACK_CUT_FP);
	assert_int_equal(resolve((struct raw_stack){.end = fp, FRAMES(FUNCTION, ROOT, NOWHERE)}),
			 STACK_WHOLE);
	assert_int_equal(stack.n_frames, 2);
}

static void a_leaf_in_no_known_code_is_kept(void **state)
{
	struct raw_stack raw = {.end = WALK_UNKNOWN_CODE, FRAMES(NOWHERE)};
	assert_int_equal(resolve(raw), STACK_CUT_UNMAPPED);
	assert_int_equal(stack.n_frames, 1);
	assert_null(stack.frames[0].mapping);
}

#define TEST(f) cmocka_unit_test_setup_teardown(f, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_walk_is_finished_in_the_copy),
		TEST(a_walk_goes_on_in_the_second_range),
		TEST(a_walk_in_the_copy_says_why_it_was_cut),
		TEST(a_sample_asks_for_its_file_and_then_for_the_table),
		TEST(what_has_failed_is_not_asked_for_again_at_once),
		TEST(a_child_that_has_ended_borrows_the_mappings_of_an_older_parent),
		TEST(a_walk_by_the_table_of_an_unloaded_library_is_void),
		TEST(a_chain_of_frame_pointers_is_whole_only_if_it_ends_at_a_root),
		TEST(a_leaf_in_no_known_code_is_kept),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

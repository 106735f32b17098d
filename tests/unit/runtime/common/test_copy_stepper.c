/* Logs the steps of a made-up runtime, whose frames chain by their frame pointers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "runtime/common/copy_stepper.h"
#include "runtime/common/host_stepper.h"
#include "runtime/common/page_cache.h"

#define BOTTOM 0x700000000ULL
#define N_PAGES 8
#define NATIVE 0x1000
#define GENERATED 0x5000
#define LOOPING 0x5f00

static const struct mapping_entry mappings[] = {
	{NATIVE, NATIVE + 0x1000, .kind = MAPPING_TABLE},
	{GENERATED, GENERATED + 0x1000, .kind = MAPPING_JIT}};
static struct {
	struct stack_copy head;
	uint64_t words[N_PAGES * COPY_PAGE_SIZE / 8];
} copy;

SHARED_INLINE enum unwind_result stepper_step(struct scratch *s)
{
	struct unwind_state *state = stepper_state(s);
	const struct mapping_entry *m = stepper_find_mapping(s, state->pc);
	if (!m || m->kind != MAPPING_JIT)
		return STEP_DECLINED;
	if (state->pc == LOOPING)
		return STEP_DONE;
	stepper_add(s, 1, state->pc - GENERATED);
	return unwind_frame_pointer(state, (struct unwind_memory *)s);
}

static int step(struct scratch *s)
{
	return stepper_step(s);
}

static uint64_t address_of(size_t word)
{
	return BOTTOM + 8 * word;
}

/* Links frames of four words from that word on. They return to the places 1 to n_frames, and then
 * to native code. */
static void lay_frames(size_t at, unsigned n_frames)
{
	for (unsigned i = 1; i <= n_frames + 1; i++, at += 4) {
		copy.words[at] = address_of(at + 4);
		copy.words[at + 1] = i <= n_frames ? GENERATED + i + 1 : NATIVE + 1;
	}
}

static struct unwind_state state_at(uint64_t pc, size_t sp, size_t fp)
{
	return step_state_expand(&(struct step_state){pc, address_of(sp), address_of(fp),
						      1 << UNWIND_SP | 1 << UNWIND_FP});
}

static struct step_log log_from(struct unwind_state state, const struct step_log *earlier)
{
	static const struct runtime runtime = {.step = step};
	static const struct runtime_file file = {&runtime};
	g_autofree struct copy_stepper *c = g_new0(struct copy_stepper, 1);
	c->file = &file;
	c->scratch.mappings = mappings;
	c->scratch.n_mappings = G_N_ELEMENTS(mappings);
	copy.head = (struct stack_copy){.ranges = {{BOTTOM, N_PAGES}}, .readable = ~0ULL};
	struct step_log log;
	copy_stepper_run(c, (struct copied_stack){&copy.head, sizeof(copy)}, 1, &state, earlier,
			 &log);
	return log;
}

/* Checks that the run from the state has the places 1 to n_frames, and ends in native code. */
static void assert_run(const struct step_log *log, struct unwind_state state, unsigned n_frames)
{
	const struct logged_step *at = step_log_find(log, &state);
	assert_non_null(at);
	for (unsigned place = 1; place <= n_frames; place++, at = &log->steps[at->next]) {
		assert_int_equal(at->result, STEP_DONE);
		assert_int_equal(at->n_words, 2);
		assert_int_equal(log->words[at->first_word], place);
	}
	assert_int_equal(at->result, STEP_DECLINED);
	assert_int_equal(at->from.pc, NATIVE);
}

static int clear_stack(void **state)
{
	memset(&copy, 0, sizeof(copy));
	return 0;
}

static void frames_above_native_ones_are_logged_without_a_native_walk(void **state)
{
	lay_frames(100, 500);
	struct step_log log = log_from(state_at(NATIVE, 0, 7), NULL);
	assert_run(&log, state_at(GENERATED + 1, 102, 104), 500);
	assert_in_range(log.n_steps, 500, 2 * 500 + 1);
	step_log_clear(&log);
}

static void a_stale_return_address_does_not_make_the_true_run_skip_frames(void **state)
{
	lay_frames(100, 5);
	copy.words[50] = address_of(112);
	copy.words[51] = GENERATED + 99;
	struct step_log log = log_from(state_at(NATIVE, 0, 7), NULL);
	assert_run(&log, state_at(GENERATED + 1, 102, 104), 5);
	step_log_clear(&log);
}

static void a_start_that_was_not_guessed_is_logged_in_a_later_round(void **state)
{
	lay_frames(100, 5);
	copy.words[100] = 0;
	struct unwind_state start = state_at(GENERATED + 1, 102, 104);
	struct step_log first = log_from(state_at(NATIVE, 0, 7), NULL);
	assert_null(step_log_find(&first, &start));
	struct step_log second = log_from(start, &first);
	assert_run(&second, start, 5);
	step_log_clear(&first);
	step_log_clear(&second);
}

static void steps_that_never_end_fill_a_bounded_log(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(copy.words); i++)
		copy.words[i] = LOOPING + 1;
	struct step_log log = log_from(state_at(LOOPING, 0, 0), NULL);
	assert_true(log.steps[UNWIND_MAX_FRAMES].is_full);
	assert_in_range(step_log_bytes(&log), 1, 256 << 10);
	step_log_clear(&log);
}

static void a_page_is_read_once_and_a_hole_is_not_the_end_of_the_process(void **state)
{
	const size_t page = 4096;
	char *pages =
		mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_int_equal(mprotect(pages + 2 * page, page, PROT_NONE), 0);
	struct page_cache cache = {getpid()};
	char text[4];
	for (int turn = 0; turn < 2; turn++) {
		memcpy(pages + page - 2, turn ? "new" : "old", sizeof(text));
		assert_true(
			page_cache_read(&cache, text, sizeof(text), (uintptr_t)pages + page - 2));
		assert_string_equal(text, "old");
	}
	assert_false(page_cache_read(&cache, text, sizeof(text), (uintptr_t)pages + 2 * page - 2));
	assert_false(cache.has_failed);
	page_cache_clear(&cache);
	munmap(pages, 3 * page);

	cache = (struct page_cache){INT_MAX};
	assert_false(page_cache_read(&cache, text, sizeof(text), (uintptr_t)text));
	assert_true(cache.has_failed);
	page_cache_clear(&cache);
}

static bool read_live(void *words, void *to, size_t size, uint64_t address)
{
	memcpy(to, (const char *)words + (address - BOTTOM), size);
	return true;
}

static void a_copy_is_current_until_a_word_of_its_frames_changes(void **state)
{
	lay_frames(100, 3);
	copy.head = (struct stack_copy){state_at(NATIVE, 100, 100), {{BOTTOM, N_PAGES}}, ~0ULL};
	const struct copied_stack stack = {&copy.head, sizeof(copy)};
	g_autofree uint64_t *live = g_memdup2(copy.words, sizeof(copy.words));
	live[99]++;
	assert_true(copy_stepper_is_current(stack, read_live, live));
	const size_t changed[] = {100, COPY_PAGE_SIZE / 8, G_N_ELEMENTS(copy.words) - 1};
	for (size_t i = 0; i < G_N_ELEMENTS(changed); i++) {
		live[changed[i]]++;
		assert_false(copy_stepper_is_current(stack, read_live, live));
		live[changed[i]]--;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(frames_above_native_ones_are_logged_without_a_native_walk,
				       clear_stack),
		cmocka_unit_test_setup(
			a_stale_return_address_does_not_make_the_true_run_skip_frames, clear_stack),
		cmocka_unit_test_setup(a_start_that_was_not_guessed_is_logged_in_a_later_round,
				       clear_stack),
		cmocka_unit_test_setup(steps_that_never_end_fill_a_bounded_log, clear_stack),
		cmocka_unit_test_setup(a_copy_is_current_until_a_word_of_its_frames_changes,
				       clear_stack),
		cmocka_unit_test(a_page_is_read_once_and_a_hole_is_not_the_end_of_the_process),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

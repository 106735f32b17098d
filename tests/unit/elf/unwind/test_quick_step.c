/* The quick step that BPF takes for common rules, against the general one. */
#include <glib.h>
#include <string.h>

#include "arch_quick_step.h"
#include "tests/unit/unit.h"

#define PAGE 0x7000

UNWIND_INLINE bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *ret)
{
	const struct quick_window *w = (const struct quick_window *)memory;
	*ret = quick_word(w, address, 0);
	return address % 8 == 0 && address >= w->start && address < w->end;
}

UNWIND_INLINE const union unwind_cell *unwind_cell(const void *cells, __u32 index)
{
	return NULL;
}

/* Mostly `usual`, and now and then anything below `limit`. */
static int mostly(GRand *random, int usual, int limit)
{
	return g_rand_int_range(random, 0, 12) ? usual : g_rand_int_range(random, 0, limit);
}

static __s16 some_offset(GRand *random, int n_words)
{
	return (__s16)(-8 * mostly(random, n_words, 300) + mostly(random, 0, 24));
}

static struct unwind_rule some_rule(GRand *random)
{
	return (struct unwind_rule){
		.kind = mostly(random, UNWIND_CFA, N_UNWIND_KINDS),
		.cfa_register = mostly(random, UNWIND_FP + g_rand_boolean(random), 16),
		.cfa_offset = 8 * g_rand_int_range(random, -1, 20) + mostly(random, 0, 8),
		.ra_place = mostly(random, PLACE_AT_CFA, N_UNWIND_PLACES),
		.ra_offset = some_offset(random, 1),
		.fp_place = mostly(random, PLACE_AT_CFA * g_rand_boolean(random), N_UNWIND_PLACES),
		.fp_offset = some_offset(random, 2),
		.base_place =
			mostly(random, PLACE_AT_CFA * g_rand_boolean(random), N_UNWIND_PLACES),
		.base_offset = some_offset(random, 3),
	};
}

static void a_quick_step_agrees_with_the_general_one_or_changes_nothing(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct quick_window window = {.start = PAGE + 256, .end = PAGE + QUICK_WINDOW_SIZE};
	for (size_t i = 0; i < G_N_ELEMENTS(window.words); i++)
		window.words[i] = mostly(random, (int)i + 1, 1);

	int n_taken = 0;
	for (int i = 0; i < 100000; i++) {
		struct unwind_state before = {.known = g_rand_int_range(random, 0, 1 << 16) |
						       1 << UNWIND_SP};
		for (int r = 0; r < N_UNWIND_REGISTERS; r++)
			before.registers[r] = PAGE + 8 * g_rand_int_range(random, 0, 512);
		struct unwind_rule rule = some_rule(random);
		struct unwind_state quick = before, general = before;
		enum unwind_result result =
			unwind_step(&general, (struct unwind_memory *)&window, &rule);
		__u64 word = quick_rule(&rule);
		if (word == QUICK_ROOT) {
			assert_int_equal(result, STEP_ROOT);
		} else if (word && quick_step(&quick, &window, word)) {
			assert_int_equal(result, STEP_DONE);
			assert_memory_equal(&quick, &general, sizeof(quick));
			n_taken++;
		} else {
			assert_memory_equal(&quick, &before, sizeof(quick));
		}
	}
	assert_in_range(n_taken, 20000, 80000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_quick_step_agrees_with_the_general_one_or_changes_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

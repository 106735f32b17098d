#include "tests/unit/unit.h"

#include "kernel/tables/extents.h"

#define LENGTH 1000

static void ranges_never_overlap_and_all_come_back_as_one(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(struct extent));
	bool used[LENGTH] = {0};
	struct extents e;
	extents_init(&e, LENGTH);
	for (int step = 0; step < 5000 || taken->len; step++) {
		struct extent range;
		uint32_t length = g_rand_int_range(random, 1, 60);
		bool takes = step < 5000 && (!taken->len || g_rand_int_range(random, 0, 3));
		if (takes && !extents_take(&e, length, &range)) {
			assert_true(extents_longest(&e) < length);
			continue;
		}
		if (takes) {
			g_array_append_val(taken, range);
		} else {
			guint index = g_rand_int_range(random, 0, (gint32)taken->len);
			range = g_array_index(taken, struct extent, index);
			g_array_remove_index_fast(taken, index);
			extents_give(&e, range);
		}
		assert_in_range(range.start + range.length, 1, LENGTH);
		for (uint32_t i = range.start; i < range.start + range.length; i++) {
			assert_int_not_equal(used[i], takes);
			used[i] = takes;
		}
	}
	assert_int_equal(extents_longest(&e), LENGTH);
	extents_clear(&e);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranges_never_overlap_and_all_come_back_as_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

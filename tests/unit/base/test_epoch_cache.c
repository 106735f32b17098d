#include "tests/unit/unit.h"

#include "base/clock.h"
#include "base/epoch_cache.h"

static __u64 epoch;

static struct epoch_cache make_cache(void)
{
	struct epoch_cache c = {&epoch,
				g_free,
				.renew_bytes = 400,
				.max_bytes = 1000,
				.stale_ns = UINT64_MAX / 2,
				.stale_bytes = 100};
	epoch_cache_init(&c);
	return c;
}

static void an_entry_outlives_its_epoch_while_a_sample_may_name_it(void **state)
{
	struct epoch_cache c = make_cache();
	uint64_t first_epoch = epoch, now_ns = clock_ns(CLOCK_MONOTONIC);
	epoch_cache_put(&c, 1, 0, g_strdup("a"), 399);
	epoch_cache_tidy(&c, now_ns);
	assert_int_equal(epoch, first_epoch);

	epoch_cache_put(&c, 2, 0, g_strdup("b"), 1);
	epoch_cache_tidy(&c, now_ns);
	assert_int_equal(epoch, first_epoch + 1);
	assert_false(epoch_cache_is_current(&c, 1));

	/* A third epoch has to wait, however full the second is. */
	epoch_cache_put(&c, 3, 0, g_strdup("c"), 900);
	epoch_cache_tidy(&c, c.begun_ns + NSEC_PER_MSEC);
	assert_int_equal(epoch, first_epoch + 1);
	assert_string_equal(epoch_cache_find(&c, 1), "a");

	epoch_cache_tidy(&c, c.begun_ns + NSEC_PER_SEC);
	assert_int_equal(epoch, first_epoch + 2);
	assert_null(epoch_cache_find(&c, 1));
	assert_string_equal(epoch_cache_find(&c, 3), "c");
	epoch_cache_clear(&c);
}

static void a_greedy_owner_leaves_room_for_the_next(void **state)
{
	struct epoch_cache c = make_cache();
	uint64_t id = 1;
	for (unsigned owner = 0; owner < 2; owner++)
		while (epoch_cache_has_room(&c, owner))
			epoch_cache_put(&c, id++, owner, NULL, 10);
	assert_int_equal(c.bytes_by_owner[0], 750);
	assert_int_equal(c.bytes_by_owner[1], 190);
	assert_true(epoch_cache_has_room(&c, 2));
	epoch_cache_clear(&c);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_entry_outlives_its_epoch_while_a_sample_may_name_it),
		cmocka_unit_test(a_greedy_owner_leaves_room_for_the_next),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

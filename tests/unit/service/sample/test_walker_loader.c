/* When a walker is loaded, and what follows if the kernel refuses it. */
#include "tests/unit/unit.h"

#include "kernel/walkers.h"
#include "service/sample/walker_loader.h"
#include "tests/unit/simulated_time.h"

static int kernels_answer;
static unsigned n_loads;

/* clang-format off */
int walkers_describe(struct program *p, struct runtime_key key, const struct runtime_entry *entry) { return 0; }
void walkers_withdraw(struct program *p, struct runtime_key key) {}
/* clang-format on */

int walkers_load(struct program *p, unsigned runtime, const void *object, size_t size)
{
	n_loads++;
	return kernels_answer;
}

void lane_push(struct lane *l, struct lane_job *job)
{
	job->run(job);
	job->done(job);
}

/* Returns how many loads were tried in that time, with ten drains a second. */
static unsigned drain_for(struct walker_loader *l, struct runtime_set *set, unsigned seconds)
{
	n_loads = 0;
	for (unsigned i = 0; i < 10 * seconds; i++) {
		walker_loader_run(l, set, NULL);
		pass(100 * MS);
	}
	return n_loads;
}

static void a_refused_walker_is_tried_ever_more_rarely_until_it_loads(void **state)
{
	struct walker_loader l = {0};
	struct runtime_set set = {0};
	assert_int_equal(drain_for(&l, &set, 10), 0);

	set.is_wanted[0] = true;
	kernels_answer = -ENOMEM;
	assert_int_equal(drain_for(&l, &set, 60), 6); /* After 0, 1, 3, 7, 15 and 31 seconds. */
	assert_true(set.is_refused[0]);

	kernels_answer = 0;
	assert_int_equal(drain_for(&l, &set, 3600), 1);
	assert_false(set.is_refused[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refused_walker_is_tried_ever_more_rarely_until_it_loads),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/unit.h"

#include "base/clock.h"
#include "kernel/described_cgroups.h"
#include "service/discovery/container_namer.h"
#include "service/discovery/directory.h"
#include "service/loop/budget.h"

enum {
	ROOT = 1,
	SLICE,
	WEB,
	WORKER,
	FIRST_FREE
};

static struct settings settings = {.memory_limit_bytes = 64 << 20};
static const struct daemon_parts parts = {.settings = &settings};
static uint64_t last_forgotten;
static unsigned n_news[INSTANCE_FORGOTTEN + 1];

/* clang-format off */
void described_cgroups_forget(struct program *p, uint64_t id) { last_forgotten = id; }
struct container_namer *container_namer_new(const struct daemon_parts *p, container_named_fn *on_named, void *context) { return NULL; }
void container_namer_free(struct container_namer *n) {}
bool container_namer_start(struct container_namer *n, struct instance *instance) { return false; }
/* clang-format on */

static void on_news(void *context, struct instance *i, enum instance_news news, uint64_t time_ns)
{
	n_news[news]++;
}

static void describe(struct directory *d, uint64_t id, uint64_t parent_id, const char *name)
{
	struct cgroup_record record = {RECORD_CGROUP, CGROUP_DESCRIBED, id, parent_id};
	g_strlcpy(record.name, name, sizeof(record.name));
	directory_take(d, &record);
}

static void report(struct directory *d, enum cgroup_event event, uint64_t id, uint64_t time_ns)
{
	directory_take(d, &(struct cgroup_record){RECORD_CGROUP, event, id, .time_ns = time_ns});
}

static int setup(void **state)
{
	struct directory *d = *state = directory_new(&parts, NULL);
	describe(d, ROOT, 0, "");
	describe(d, SLICE, ROOT, "system.slice");
	describe(d, WEB, SLICE, "web.service");
	describe(d, WORKER, WEB, "worker");
	directory_watch(d, on_news, NULL);
	memset(n_news, 0, sizeof(n_news));
	return 0;
}

static int teardown(void **state)
{
	directory_free(*state);
	return 0;
}

static void a_cgroup_belongs_to_the_innermost_unit_or_is_named_by_its_path(void **state)
{
	struct directory *d = *state;
	describe(d, 10, WORKER, "job.scope");
	describe(d, 11, SLICE, "a&b=\033c");
	assert_ptr_equal(directory_find(d, WORKER), directory_find(d, WEB));
	assert_string_equal(directory_find(d, WORKER)->labels, "service=web");
	assert_string_equal(directory_find(d, 10)->service, "job.scope");
	assert_ptr_equal(directory_find(d, 10)->outer, directory_find(d, WEB));
	assert_string_equal(directory_find(d, 11)->service, "/system.slice/a&b=?c");
	assert_string_equal(directory_find(d, ROOT)->service, "/");
	assert_string_equal(directory_find(d, CGROUP_OF_KERNEL)->service, "kernel");
	assert_int_equal(n_news[INSTANCE_NAMED], 2);
}

static void a_cgroup_that_was_never_described_is_asked_for_again(void **state)
{
	struct directory *d = *state;
	describe(d, 21, 20, "orphan.service");
	assert_int_equal(last_forgotten, 21);
	assert_string_equal(directory_find(d, 22)->service, "[unknown]");
	assert_int_equal(last_forgotten, 22);
}

static void only_a_home_has_news(void **state)
{
	struct directory *d = *state;
	describe(d, WEB, SLICE, "web.service");
	report(d, CGROUP_FILLED, WORKER, 1);
	report(d, CGROUP_FILLED, WEB, 1);
	report(d, CGROUP_EMPTIED, WORKER, 2);
	assert_int_equal(n_news[INSTANCE_NAMED], 0);
	assert_int_equal(n_news[INSTANCE_FILLED], 1);
	assert_int_equal(n_news[INSTANCE_EMPTIED], 0);
}

static void a_removed_cgroup_keeps_its_name_for_its_last_samples(void **state)
{
	struct directory *d = *state;
	struct instance *web = instance_ref(directory_find(d, WEB));
	report(d, CGROUP_REMOVED, WORKER, NSEC_PER_SEC);
	assert_false(web->is_removed);
	report(d, CGROUP_REMOVED, WEB, NSEC_PER_SEC);
	assert_true(web->is_removed);
	directory_tidy(d, 3 * NSEC_PER_SEC);
	assert_ptr_equal(directory_find(d, WORKER), web);
	directory_tidy(d, 60 * NSEC_PER_SEC);
	assert_int_equal(n_news[INSTANCE_FORGOTTEN], 1);
	assert_ptr_not_equal(directory_find(d, WEB), web);
	assert_string_equal(web->service, "web");
	instance_unref(web);
}

static void endless_cgroups_take_bounded_room_and_spare_a_busy_one(void **state)
{
	struct directory *d = *state;
	struct instance *web = directory_find(d, WEB);
	unsigned n = 50000;
	for (uint64_t id = FIRST_FREE; id < FIRST_FREE + n; id++) {
		describe(d, id, SLICE, "job.service");
		assert_string_equal(directory_find(d, id)->service, "job");
		if (id % 100 == 0)
			assert_ptr_equal(directory_find(d, WORKER), web);
	}
	size_t max_kept = BUDGET_CGROUPS(settings.memory_limit_bytes) / 512;
	assert_in_range(n - n_news[INSTANCE_FORGOTTEN], max_kept / 2, max_kept);
}

#define directory_test(f) cmocka_unit_test_setup_teardown(f, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		directory_test(a_cgroup_belongs_to_the_innermost_unit_or_is_named_by_its_path),
		directory_test(a_cgroup_that_was_never_described_is_asked_for_again),
		directory_test(only_a_home_has_news),
		directory_test(a_removed_cgroup_keeps_its_name_for_its_last_samples),
		directory_test(endless_cgroups_take_bounded_room_and_spare_a_busy_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

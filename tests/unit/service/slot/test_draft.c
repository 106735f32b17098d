#include "tests/unit/unit.h"

#include "service/slot/draft.h"

static unsigned n_look_ups;

static const char *look_up(void *context, uint64_t address)
{
	static char name[32];
	n_look_ups++;
	g_snprintf(name, sizeof(name), address == 1 ? "f%u [brd]" : "f%u", (unsigned)address);
	return address ? name : NULL;
}

static bool offer(struct draft *d, struct kernel_names *names, uint32_t tid, const char *thread,
		  uint64_t leaf)
{
	static const struct user_stack none = {.end = STACK_KERNEL_ONLY};
	struct sample_record record = {.pid = 1, .tid = tid};
	g_strlcpy(record.thread_name, thread, COMM_SIZE);
	uint32_t index;
	if (!draft_admit(d, &record, &index))
		return false;
	uint64_t frames[] = {leaf, 1, 0};
	draft_add(&(struct portion){d, index},
		  &(struct draft_sample){.user = &none,
					 .kernel_frames = frames,
					 .n_kernel_frames = G_N_ELEMENTS(frames),
					 .kernel_names = names});
	return true;
}

static void threads_are_chosen_by_id_and_by_glob_and_the_rest_counted(void **state)
{
	struct draft_budget budget = {.max_bytes = 1 << 20};
	struct kernel_names *names = kernel_names_new(look_up, NULL);
	struct draft *d = draft_new(&budget);
	d->wanted_threads = g_strsplit("io-*,77,pool[1]", ",", -1);
	assert_true(offer(d, names, 5, "io-3", 2));
	assert_true(offer(d, names, 77, "main", 2));
	assert_true(offer(d, names, 6, "pool[1]", 2));
	assert_false(offer(d, names, 7, "radio-1", 2));
	assert_false(offer(d, names, 5, "renamed", 2));
	assert_int_equal(d->slot->summary.n_samples, 3);
	assert_int_equal(d->slot->summary.n_filtered, 2);
	assert_int_equal(d->slot->summary.n_threads_seen, 4);
	draft_free(d);
	kernel_names_free(names);
	assert_int_equal(budget.used_bytes, 0);
}

static void endless_stacks_are_cut_and_then_counted_as_lost(void **state)
{
	struct draft_budget budget = {.max_bytes = 1 << 20};
	struct kernel_names *names = kernel_names_new(look_up, NULL);
	struct draft *greedy = draft_new(&budget), *modest = draft_new(&budget);
	const unsigned n_offered = 50000;
	for (unsigned i = 0; i < n_offered; i++)
		offer(greedy, names, 1, "main", i + 2);
	const struct slot_summary *s = &greedy->slot->summary;
	assert_in_range(s->n_truncated, 1, s->n_samples - 1);
	assert_in_range(s->n_lost[LOSS_MEMORY], 1, n_offered);
	assert_int_equal(s->n_samples + s->n_lost[LOSS_MEMORY], n_offered);
	assert_in_range(budget.used_bytes, 1, 2 * budget.max_bytes);

	assert_true(offer(modest, names, 1, "main", 2));
	assert_int_equal(modest->slot->summary.n_truncated, 0);
	draft_free(greedy);
	draft_free(modest);
	kernel_names_free(names);
}

static void only_the_names_of_the_kernel_proper_are_kept(void **state)
{
	struct kernel_names *names = kernel_names_new(look_up, NULL);
	n_look_ups = 0;
	for (int round = 0; round < 2; round++) {
		assert_null(kernel_names_find(names, 0)->name);
		assert_string_equal(kernel_names_find(names, 1)->name, "f1");
		assert_string_equal(kernel_names_find(names, 1)->module, "brd");
		assert_string_equal(kernel_names_find(names, 2)->module, "");
		kernel_names_expire(names);
	}
	assert_int_equal(n_look_ups, 5);
	kernel_names_free(names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_are_chosen_by_id_and_by_glob_and_the_rest_counted),
		cmocka_unit_test(endless_stacks_are_cut_and_then_counted_as_lost),
		cmocka_unit_test(only_the_names_of_the_kernel_proper_are_kept),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

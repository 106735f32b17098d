#include "base/clock.h"
#include "query/export/web/time_grid.h"
#include "tests/unit/unit.h"

#define PERIOD_NS (10 * NSEC_PER_MSEC)

/* Slots of a second at 100 Hz, whose samples alternate between two threads. */
static struct profile *make_profile(const uint64_t starts_ms[], size_t n_slots)
{
	struct profile *p = profile_new();
	p->period_ns = PERIOD_NS;
	p->start_wall_ns = INT64_MAX;
	for (uint32_t i = 0; i < n_slots; i++) {
		struct profile_slot slot = {
			.summary = {.start_wall_ns = (int64_t)(starts_ms[i] * NSEC_PER_MSEC),
				    .duration_ns = NSEC_PER_SEC,
				    .active_ns = NSEC_PER_SEC,
				    .period_ns = PERIOD_NS}};
		g_array_append_val(p->slots, slot);
		p->start_wall_ns = MIN(p->start_wall_ns, slot.summary.start_wall_ns);
		for (uint32_t n = 0; n < 100; n++) {
			struct sample s = {n * PERIOD_NS, PERIOD_NS, .slot = i, .thread = n % 2,
					   .wait = PROFILE_NONE};
			g_array_append_val(p->samples, s);
		}
	}
	return p;
}

static void assert_column(const struct time_grid *g, uint32_t column, uint64_t n_samples)
{
	struct grid_entry sum = {0};
	for (guint i = 0; i < g->entries->len; i++) {
		const struct grid_entry *e = &g_array_index(g->entries, struct grid_entry, i);
		if (e->cell / g->n_rows == column) {
			sum.n_samples += e->n_samples;
			sum.time_ns += e->time_ns;
		}
	}
	assert_int_equal(sum.n_samples, n_samples);
	assert_int_equal(sum.time_ns, n_samples * PERIOD_NS);
	const struct grid_column *c = &g_array_index(g->columns, struct grid_column, column);
	assert_float_equal(c->exposure.n_ticks, n_samples, 1e-3);
}

static void a_wait_is_spread_over_its_rows_and_counted_once(void **state)
{
	auto_free(profile) p = make_profile((uint64_t[]){0}, 1);
	g_array_append_vals(p->waits, &(struct wait){.state = THREAD_BLOCKED}, 1);
	g_array_append_vals(g_array_set_size(p->samples, 0),
			    &(struct sample){110 * NSEC_PER_MSEC, 50 * NSEC_PER_MSEC}, 1);
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, ALPHABETICAL);
	auto_free(time_grid) g = time_grid_new(p, tree, false, 1000);
	assert_int_equal(g->entries->len, 3);
	for (guint i = 0; i < 3; i++) {
		const struct grid_entry *e = &g_array_index(g->entries, struct grid_entry, i);
		assert_int_equal(e->cell, 5 + i);
		assert_int_equal(e->state, THREAD_BLOCKED);
		assert_int_equal(e->n_samples, i == 0);
		assert_float_equal(e->time_ns / 1e6, i ? 20 : 10, 1e-3);
	}
}

static void a_large_range_loses_rows_and_no_samples(void **state)
{
	auto_free(profile) p = make_profile((uint64_t[]){0, 1000}, 2);
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, ALPHABETICAL);
	const struct {
		size_t wanted;
		unsigned n_rows, n_entries;
	} cases[] = {{200, 50, 200}, {199, 10, 40}, {20, 5, 20}, {1, 1, 4}};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		auto_free(time_grid) g = time_grid_new(p, tree, false, cases[i].wanted);
		assert_int_equal(g->n_rows, cases[i].n_rows);
		assert_int_equal(g->entries->len, cases[i].n_entries);
		assert_column(g, 0, 100);
		assert_column(g, 1, 100);
	}
}

static void a_row_is_no_shorter_than_the_period(void **state)
{
	auto_free(profile) p = make_profile((uint64_t[]){0}, 1);
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, ALPHABETICAL);
	p->period_ns = 50 * NSEC_PER_MSEC;
	auto_free(time_grid) g = time_grid_new(p, tree, false, SIZE_MAX);
	assert_int_equal(g->n_rows, 10);
}

static void merged_slots_share_columns_and_gaps_have_none(void **state)
{
	auto_free(profile) p = make_profile((uint64_t[]){6000, 9000750, 5250, 5000}, 4);
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, ALPHABETICAL);
	auto_free(time_grid) g = time_grid_new(p, tree, true, SIZE_MAX);
	const uint64_t expected[] = {175, 125, 25, 75};
	assert_int_equal(g->columns->len, G_N_ELEMENTS(expected));
	for (uint32_t i = 0; i < G_N_ELEMENTS(expected); i++)
		assert_column(g, i, expected[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_large_range_loses_rows_and_no_samples),
		cmocka_unit_test(a_row_is_no_shorter_than_the_period),
		cmocka_unit_test(a_wait_is_spread_over_its_rows_and_counted_once),
		cmocka_unit_test(merged_slots_share_columns_and_gaps_have_none),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

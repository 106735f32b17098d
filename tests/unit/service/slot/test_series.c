#include "tests/unit/unit.h"

#include "service/slot/series.h"

struct fixture {
	struct draft_budget budget;
	struct series series;
	struct slot_summary out[256];
	unsigned n_out;
};

static void on_slot(void *fixture, struct draft *d)
{
	struct fixture *f = fixture;
	f->out[f->n_out++] = d->slot->summary;
}

/* With a slot that is open and active from the time 1000. */
static int setup(void **state)
{
	struct fixture *f = g_new0(struct fixture, 1);
	f->series = (struct series){"app", &f->budget, on_slot, f, 41};
	series_set_activity(&f->series, ACTIVITY_ACTIVE, 1000);
	series_add_cpu(&f->series, 0, 1000);
	series_open(&f->series, 1000);
	*state = f;
	return 0;
}

static int teardown(void **state)
{
	g_autofree struct fixture *f = *state;
	series_clear(&f->series);
	return 0;
}

/* As the daemon does it, when it wakes at now_ns for a boundary. */
static void tick(struct series *s, uint64_t boundary_ns, uint64_t now_ns, uint64_t cpu_ns)
{
	struct draft *closed = series_close(s, boundary_ns);
	series_open(s, boundary_ns);
	series_add_cpu(s, cpu_ns, now_ns);
	series_set_activity(s, s->activity, now_ns);
	draft_release(closed);
}

static void paused_and_waiting_time_are_not_active(void **state)
{
	struct fixture *f = *state;
	series_set_activity(&f->series, ACTIVITY_PAUSED, 1200);
	series_set_activity(&f->series, ACTIVITY_WAITING, 1500);
	series_set_activity(&f->series, ACTIVITY_ACTIVE, 1900);
	tick(&f->series, 2000, 2010, 0);
	assert_int_equal(f->out[0].number, 41);
	assert_int_equal(f->out[0].duration_ns, 1000);
	assert_int_equal(f->out[0].active_ns, 300);
	assert_int_equal(f->out[0].paused_ns, 300);
}

static void a_late_reading_shows_a_busy_thread_as_just_that(void **state)
{
	struct fixture *f = *state;
	tick(&f->series, 2000, 2250, 1250);
	tick(&f->series, 3000, 3000, 750);
	assert_int_equal(f->out[0].cpu_ns, 1000);
	assert_int_equal(f->out[1].cpu_ns, 1000);
	assert_int_equal(f->out[1].active_ns, 1000);
}

static void a_reading_after_the_next_boundary_is_shared_with_the_slot_after_it(void **state)
{
	struct fixture *f = *state;
	tick(&f->series, 2000, 3500, 1250);
	tick(&f->series, 3000, 3600, 50);
	tick(&f->series, 4000, 4000, 200);
	assert_int_equal(f->n_out, 3);
	for (unsigned i = 0; i < f->n_out; i++) {
		assert_int_equal(f->out[i].cpu_ns, 500);
		assert_int_equal(f->out[i].active_ns, 1000);
	}
}

static void slots_go_out_in_order_when_an_early_one_is_held(void **state)
{
	struct fixture *f = *state;
	struct draft *first = series_draft_at(&f->series, 1500);
	draft_hold(first);
	tick(&f->series, 2000, 2000, 1);
	tick(&f->series, 3000, 3000, 2);
	assert_int_equal(f->n_out, 0);
	assert_ptr_equal(series_draft_at(&f->series, 1999), first);
	assert_int_equal(series_draft_at(&f->series, 2000)->start_ns, 2000);
	draft_release(first);
	assert_int_equal(f->n_out, 2);
	assert_int_equal(f->out[1].number, 42);
	assert_int_equal(f->out[1].cpu_ns, 2);
}

static void slots_behind_the_gate_get_the_numbers_of_after_a_reset(void **state)
{
	struct fixture *f = *state;
	series_set_gate(&f->series, f->series.n_opened + 1);
	tick(&f->series, 2000, 2000, 0);
	tick(&f->series, 3000, 3000, 0);
	assert_int_equal(f->n_out, 1);
	f->series.next_number = 0;
	series_set_gate(&f->series, 0);
	assert_int_equal(f->out[0].number, 41);
	assert_int_equal(f->out[1].number, 0);
}

static void times_in_any_order_keep_each_slot_consistent(void **state)
{
	struct fixture *f = *state;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t cpu_ns = 0, stored_ns = 0;
	for (uint64_t end_ns = 2000; end_ns < 200000; end_ns += 1000) {
		for (int i = g_rand_int_range(random, 0, 6); i > 0; i--)
			series_set_activity(&f->series, g_rand_int_range(random, 0, 3),
					    end_ns - 1500 + g_rand_int_range(random, 0, 1600));
		uint64_t used_ns = g_rand_int_range(random, 0, 4000);
		tick(&f->series, end_ns, end_ns + 100, used_ns);
		cpu_ns += used_ns;
	}
	assert_int_equal(f->n_out, 198);
	for (const struct slot_summary *s = f->out; s < f->out + f->n_out; s++) {
		assert_in_range(s->active_ns, 0, s->duration_ns);
		assert_in_range(s->paused_ns, 0, s->duration_ns - s->active_ns);
		stored_ns += s->cpu_ns;
	}
	assert_int_equal(stored_ns + f->series.open->slot->summary.cpu_ns, cpu_ns);
}

#define series_test(f) cmocka_unit_test_setup_teardown(f, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		series_test(paused_and_waiting_time_are_not_active),
		series_test(a_late_reading_shows_a_busy_thread_as_just_that),
		series_test(a_reading_after_the_next_boundary_is_shared_with_the_slot_after_it),
		series_test(slots_go_out_in_order_when_an_early_one_is_held),
		series_test(slots_behind_the_gate_get_the_numbers_of_after_a_reset),
		series_test(times_in_any_order_keep_each_slot_consistent),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The engine, recordings and intakes together, on a simulated clock: when slots end, and what gets
 * into each. */
#include "tests/unit/service/engine/surroundings.h"

#define WALL_START_NS (1800000000 * (int64_t)NSEC_PER_SEC)

static struct settings settings;
static struct daemon_parts parts = {.settings = &settings};
static struct engine *engine;
static struct recording *app, *other;
static struct target_config config;

/* Each test starts 400 ms after a whole second of the wall clock. */
static int set_up(void **state)
{
	simulated.now_ns = 777 * MS;
	simulated.wall_offset_ns = WALL_START_NS + 400 * MS - simulated.now_ns;
	world = (struct world){
		.ring = g_array_new(FALSE, FALSE, sizeof(struct sample_record)),
		.backlog = g_array_new(FALSE, FALSE, sizeof(struct portion)),
		.written = g_array_new(FALSE, FALSE, sizeof(struct written)),
		.disk_jobs = g_array_new(FALSE, FALSE, sizeof(struct disk_job)),
		.next_slot = 40,
	};
	settings = (struct settings){.enabled = true,
				     .slot_duration_ns = NSEC_PER_SEC,
				     .memory_limit_bytes = 256 << 20,
				     .targets = g_ptr_array_new()};
	config = (struct target_config){
		.enabled = true, .selector = {SELECT_PID, "7"}, .frequency_hz = 100};
	engine = engine_new(&parts);
	app = recording_new(&parts, engine, "app");
	other = recording_new(&parts, engine, "other");
	return engine_configure(engine, NULL);
}

static int apply(struct recording *r)
{
	return recording_set(r, &config,
			     &(struct found){config.selector, .value = config.selector.value});
}

static int tear_down(void **state)
{
	config.enabled = false;
	apply(app);
	apply(other);
	engine_flush(engine);
	pass(0);
	engine_stop(engine);
	recording_free(app);
	recording_free(other);
	engine_free(engine);
	g_ptr_array_unref(settings.targets);
	g_array_unref(world.ring);
	g_array_unref(world.backlog);
	g_array_unref(world.written);
	g_array_unref(world.disk_jobs);
	return simulated.alarms ? -1 : 0;
}

/* BPF takes a sample of the target now, unless it has not been asked to. */
static void sample(const struct recording *r)
{
	struct sample_record record = {.pid = 7, .tid = 7, .time_ns = simulated.now_ns};
	int id = recording_target_id(r);
	if (id < 0 || !world.needs[id].frequency_hz)
		return;
	target_set_put(&record.targets, id, true);
	g_array_append_val(world.ring, record);
}

/* The target uses a whole CPU for that long, a multiple of 10 ms. */
static void run_for(const struct recording *r, unsigned length_ms)
{
	for (unsigned ms = 0; ms < length_ms; ms += 10) {
		pass(5 * MS);
		sample(r);
		world.cpu_ns += 10 * MS;
		pass(5 * MS);
	}
}

static const struct slot_summary *written(guint index)
{
	assert_true(index < world.written->len);
	return &g_array_index(world.written, struct written, index).summary;
}

/* Each slot so far as TARGET NUMBER START+LENGTH SAMPLES, with times in milliseconds. */
#define assert_written(expected)                           \
	do {                                               \
		g_autofree char *got = describe_written(); \
		assert_string_equal(got, expected);        \
	} while (0)

static char *describe_written(void)
{
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < world.written->len; i++) {
		const struct slot_summary *s = written(i);
		g_string_append_printf(text, "%s%s %ju %jd+%ju %ju", i ? ", " : "",
				       g_array_index(world.written, struct written, i).target,
				       (uintmax_t)s->number,
				       (intmax_t)(s->start_wall_ns - WALL_START_NS) / (intmax_t)MS,
				       (uintmax_t)(s->duration_ns / MS), (uintmax_t)s->n_samples);
	}
	return g_string_free(text, FALSE);
}

static void count_call(void *n_calls)
{
	++*(int *)n_calls;
}

static void count_reset(void *n_calls, int error)
{
	count_call(n_calls);
}

static void slots_end_on_whole_seconds_with_their_own_samples(void **state)
{
	assert_int_equal(apply(app), 0);
	run_for(app, 1600);
	pass(1000 * MS);
	assert_written("app 40 400+600 60, app 41 1000+1000 100, app 42 2000+1000 0");
	assert_int_equal(written(1)->cpu_ns, 1000 * MS);
	assert_int_equal(written(1)->active_ns, 1000 * MS);
}

static void targets_share_their_boundaries_and_not_their_samples(void **state)
{
	apply(app);
	run_for(app, 300);
	apply(other);
	run_for(other, 300);
	assert_written("app 40 400+600 30, other 40 700+300 30");
}

static void with_no_target_nothing_is_sampled_and_no_alarm_is_set(void **state)
{
	assert_null(simulated.alarms);
	apply(app);
	int id = recording_target_id(app);
	run_for(app, 200);
	config.enabled = false;
	apply(app);
	assert_written("app 40 400+200 20");
	pass(1000 * MS);
	assert_int_equal(world.needs[id].frequency_hz | world.needs[id].hooks, 0);
	assert_null(world.intakes[id]);
	assert_null(simulated.alarms);
}

static void a_daemon_that_was_held_up_writes_one_long_slot(void **state)
{
	apply(app);
	simulated.now_ns += 3000 * MS;
	sample(app);
	simulated.now_ns += 100 * MS;
	pass(500 * MS);
	assert_written("app 40 400+3100 1, app 41 3500+500 0");
}

static void a_step_of_the_wall_clock_changes_only_the_dates(void **state)
{
	apply(app);
	run_for(app, 100);
	simulated.wall_offset_ns -= 60000 * MS;
	run_for(app, 2500);
	assert_written("app 40 400+600 60, app 41 -59000+1000 100, app 42 -58000+1000 100");
}

static void a_new_frequency_starts_a_new_slot(void **state)
{
	apply(app);
	run_for(app, 200);
	config.frequency_hz = 500;
	apply(app);
	assert_int_equal(world.needs[recording_target_id(app)].frequency_hz, 500);
	run_for(app, 400);
	assert_written("app 40 400+200 20, app 41 600+400 40");
	assert_int_equal(written(0)->period_ns, 10 * MS);
	assert_int_equal(written(1)->period_ns, 2 * MS);
}

static void a_pause_keeps_the_slots_going_and_is_told_from_idleness(void **state)
{
	apply(app);
	run_for(app, 100);
	config.paused = true;
	apply(app);
	assert_int_equal(recording_state(app), STATE_PAUSED);
	run_for(app, 300);
	config.paused = false;
	apply(app);
	run_for(app, 200);
	assert_written("app 40 400+600 30");
	assert_int_equal(written(0)->paused_ns, 300 * MS);
	assert_int_equal(written(0)->active_ns, 300 * MS);
	assert_int_equal(written(0)->cpu_ns, 300 * MS);
}

static void a_sample_that_waits_holds_back_its_slot_and_the_later_ones(void **state)
{
	apply(app);
	world.holds_samples = true;
	run_for(app, 100);
	pass(1500 * MS);
	int n_settled = 0;
	recording_settle(app, count_call, &n_settled);
	finish_disk_jobs();
	assert_written("");
	assert_int_equal(n_settled, 0);

	engine_flush(engine);
	finish_disk_jobs();
	assert_written("app 40 400+600 10, app 41 1000+1000 0");
	assert_int_equal(n_settled, 1);
}

/* The last slot goes out in the middle of a drain, where the stand-ins refuse any call back. */
static void a_stopped_target_keeps_its_number_until_its_last_slot_is_out(void **state)
{
	apply(app);
	int id = recording_target_id(app);
	world.holds_samples = true;
	run_for(app, 100);
	config.enabled = false;
	apply(app);
	pass(2000 * MS);
	assert_non_null(world.intakes[id]);
	engine_flush(engine);
	pass(0);
	assert_written("app 40 400+100 10");
	assert_null(world.intakes[id]);

	config.enabled = true;
	apply(other);
	assert_int_not_equal(recording_target_id(other), id);
}

static void lost_samples_are_counted_once_in_the_slot_that_lost_them(void **state)
{
	world.n_lost = 1000;
	apply(app);
	pass(700 * MS);
	world.n_lost += 7;
	pass(1900 * MS);
	for (guint i = 0; i < 3; i++)
		assert_int_equal(written(i)->n_lost[LOSS_RING_FULL], i == 1 ? 7 : 0);
}

static void a_start_that_fails_leaves_no_slot(void **state)
{
	world.needs_error = -EACCES;
	assert_int_equal(apply(app), -EACCES);
	assert_int_equal(recording_state(app), STATE_DISABLED);
	assert_non_null(strstr(recording_problem(app), g_strerror(EACCES)));
	world.needs_error = 0;
	apply(app);
	pass(600 * MS);
	assert_written("app 40 400+600 0");
}

static void sampling_stops_when_the_selected_process_has_ended(void **state)
{
	apply(app);
	world.is_absent = true;
	pass(1600 * MS);
	assert_int_equal(recording_state(app), STATE_WAITING);
	assert_string_equal(recording_problem(app), "Process 7 has ended.");
	assert_int_equal(world.needs[recording_target_id(app)].frequency_hz, 0);
	assert_int_equal(written(1)->active_ns, 0);
}

static void no_slot_from_before_a_reset_survives_it(void **state)
{
	apply(app);
	world.holds_samples = true;
	run_for(app, 100);
	int n_resets = 0;
	assert_int_equal(recording_reset(app, count_reset, &n_resets), 0);
	assert_int_equal(recording_reset(app, count_reset, &n_resets), -EBUSY);
	pass(600 * MS);
	engine_flush(engine);
	finish_disk_jobs();
	assert_int_equal(n_resets, 1);
	run_for(app, 900);
	assert_written("app 0 500+500 0, app 1 1000+1000 90");
}

static void a_target_past_the_limit_is_refused(void **state)
{
	struct recording *all[MAX_TARGETS];
	for (int i = 0; i < MAX_TARGETS; i++)
		assert_int_equal(apply(all[i] = recording_new(&parts, engine, "many")), 0);
	assert_int_equal(apply(app), -ENOSPC);
	config.enabled = false;
	for (int i = 0; i < MAX_TARGETS; i++) {
		apply(all[i]);
		pass(0);
		recording_free(all[i]);
	}
	config.enabled = true;
	assert_int_equal(apply(app), 0);
}

#define engine_test(f) cmocka_unit_test_setup_teardown(f, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		engine_test(slots_end_on_whole_seconds_with_their_own_samples),
		engine_test(targets_share_their_boundaries_and_not_their_samples),
		engine_test(with_no_target_nothing_is_sampled_and_no_alarm_is_set),
		engine_test(a_daemon_that_was_held_up_writes_one_long_slot),
		engine_test(a_step_of_the_wall_clock_changes_only_the_dates),
		engine_test(a_new_frequency_starts_a_new_slot),
		engine_test(a_pause_keeps_the_slots_going_and_is_told_from_idleness),
		engine_test(a_sample_that_waits_holds_back_its_slot_and_the_later_ones),
		engine_test(a_stopped_target_keeps_its_number_until_its_last_slot_is_out),
		engine_test(lost_samples_are_counted_once_in_the_slot_that_lost_them),
		engine_test(a_start_that_fails_leaves_no_slot),
		engine_test(sampling_stops_when_the_selected_process_has_ended),
		engine_test(no_slot_from_before_a_reset_survives_it),
		engine_test(a_target_past_the_limit_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

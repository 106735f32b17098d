/* The timer's beats and the thinning of its ticks, run together on a simulated clock. */
#include "tests/unit/unit.h"

#include <glib.h>
#include <math.h>

#include "base/clock.h"
#include "bpf/shared/thinning_step.h"
#include "kernel/timer/beat.h"

#define N_PHASES 8

struct run {
	unsigned fastest_hz, frequency_hz, n_cpus, length_s;
	uint64_t job_period_ns;

	uint64_t n_beats, n_ticks, n_samples;
	uint64_t n_in_phase[N_PHASES]; /* The samples in each eighth of the job's period. */
};

static void simulate(struct run *r)
{
	g_random_set_seed(1);
	uint16_t ticks = 0, slower = 0;
	uint64_t end_ns = r->length_s * NSEC_PER_SEC;
	for (uint64_t start_ns = 0; start_ns < end_ns; r->n_beats++) {
		struct beat beat = beat_draw(r->fastest_hz, r->n_cpus);
		int cpu = (int)r->n_cpus - 1;
		uint64_t period_ns = beat_period_ns(&beat, cpu);
		uint32_t kept = beat_rate_kept(&beat.rates, cpu, r->fastest_hz);
		assert_true(period_ns * beat_max_hz(r->fastest_hz) >= NSEC_PER_SEC);
		uint64_t now_ns = start_ns;
		start_ns = MIN(start_ns + beat.length_ns, end_ns);
		while ((now_ns += period_ns) < start_ns) {
			r->n_ticks++;
			if (!thinning_step(&ticks, kept, THINNING_ONE, g_random_int()) ||
			    !thinning_step(&slower, r->frequency_hz, r->fastest_hz, g_random_int()))
				continue;
			r->n_samples++;
			r->n_in_phase[now_ns % r->job_period_ns * N_PHASES / r->job_period_ns]++;
		}
	}
}

static void a_job_of_any_period_is_seen_evenly(void **state)
{
	const unsigned frequencies[][2] = {{99, 99}, {1, 1}, {19, 19}, {99, 1}, {99, 33}, {98, 49}};
	for (size_t f = 0; f < G_N_ELEMENTS(frequencies); f++) {
		unsigned fastest_hz = frequencies[f][0], hz = frequencies[f][1];
		/* The last is in the middle of the rates that the timer has at 99 Hz. */
		const uint64_t periods_ns[] = {NSEC_PER_SEC / hz,  NSEC_PER_SEC / fastest_hz,
					       NSEC_PER_SEC,       4 * NSEC_PER_SEC,
					       NSEC_PER_SEC / 100, NSEC_PER_SEC / 102};
		for (size_t p = 0; p < G_N_ELEMENTS(periods_ns); p++) {
			struct run r = {fastest_hz, hz, 2, hz == 1 ? 8000 : 2000, periods_ns[p]};
			simulate(&r);
			for (int i = 0; i < N_PHASES; i++)
				assert_float_equal((double)r.n_in_phase[i] / (double)r.n_samples,
						   1.0 / N_PHASES, 0.015);
		}
	}
}

static void the_total_is_the_frequency_times_the_time(void **state)
{
	const unsigned frequencies[] = {1, 7, 99, 999, 9999}, cpus[] = {2, 512};
	for (size_t f = 0; f < G_N_ELEMENTS(frequencies); f++)
		for (size_t c = 0; c < G_N_ELEMENTS(cpus); c++) {
			unsigned hz = frequencies[f];
			struct run r = {hz, hz, cpus[c], 500000 / hz, NSEC_PER_SEC};
			simulate(&r);
			assert_float_equal((double)r.n_samples / (hz * r.length_s), 1, 0.0004);
		}
}

static void a_large_host_gets_few_more_interrupts(void **state)
{
	struct run r = {99, 99, 512, 10000, NSEC_PER_SEC};
	simulate(&r);
	assert_true(r.n_beats * r.n_cpus < UINT64_C(9) * r.length_s);
	assert_true(r.n_ticks < UINT64_C(103) * r.length_s);
}

static void the_ticks_of_nearby_cpus_pass_each_other(void **state)
{
	const unsigned frequencies[] = {1, 99, 999};
	g_random_set_seed(1);
	for (int n = 0; n < 300; n++) {
		struct beat beat = beat_draw(frequencies[n % G_N_ELEMENTS(frequencies)], 512);
		int cpu = g_random_int_range(0, 500);
		double rate_hz = 1e9 / (double)beat_period_ns(&beat, cpu);
		for (int distance = 1; distance < 8; distance++) {
			double other_hz = 1e9 / (double)beat_period_ns(&beat, cpu + distance);
			assert_true(fabs(other_hz - rate_hz) > (distance == 1 ? 0.75 : 0.17));
		}
	}
}

static void each_tick_has_the_same_chance_and_the_count_is_never_one_off(void **state)
{
	enum {
		N_TICKS = 20,
		N_RUNS = 20000,
		WHOLE = 10
	};
	g_random_set_seed(1);
	for (unsigned part = 1; part <= WHOLE; part++) {
		unsigned n_kept[N_TICKS] = {0};
		for (int run = 0; run < N_RUNS; run++) {
			uint16_t credit = 0;
			for (unsigned i = 0, n = 0; i < N_TICKS; i++) {
				bool is_kept = thinning_step(&credit, part, WHOLE, g_random_int());
				n_kept[i] += is_kept;
				n += is_kept;
				assert_true(fabs(n - (i + 1.0) * part / WHOLE) < 1);
			}
		}
		for (int i = 0; i < N_TICKS; i++)
			assert_float_equal((double)n_kept[i] / N_RUNS, (double)part / WHOLE, 0.015);
	}
}

/* As two sleeps in a loop that takes just one period. */
static void waits_that_add_up_to_a_period_are_kept_by_their_lengths(void **state)
{
	const unsigned n_turns = 20000;
	g_random_set_seed(1);
	for (unsigned tenths = 1; tenths < 10; tenths++) {
		uint32_t sizes[] = {UINT32_MAX / 10 * tenths, -(UINT32_MAX / 10 * tenths)};
		unsigned n_kept[2] = {0};
		struct thinning_sum sum = {0};
		thinning_add(&sum, 0, g_random_int());
		thinning_add(&sum, g_random_int(), g_random_int());
		for (unsigned i = 0; i < 2 * n_turns; i++)
			n_kept[i % 2] += thinning_add(&sum, sizes[i % 2], g_random_int());
		assert_in_range(n_kept[0] + n_kept[1], n_turns - 1, n_turns + 1);
		assert_float_equal((double)n_kept[0] / n_turns, tenths / 10.0, 0.02);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_job_of_any_period_is_seen_evenly),
		cmocka_unit_test(the_total_is_the_frequency_times_the_time),
		cmocka_unit_test(waits_that_add_up_to_a_period_are_kept_by_their_lengths),
		cmocka_unit_test(a_large_host_gets_few_more_interrupts),
		cmocka_unit_test(the_ticks_of_nearby_cpus_pass_each_other),
		cmocka_unit_test(each_tick_has_the_same_chance_and_the_count_is_never_one_off),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

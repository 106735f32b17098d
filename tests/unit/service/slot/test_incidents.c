/* The rules for incidents, on slots of one second. Slot N starts at monotonic second N. */
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "service/slot/incident_rules.h"

static const struct incident_settings rules = {.cpu_above_percent = 90,
					       .cpu_for_ns = 3 * NSEC_PER_SEC,
					       .unit_failed = true,
					       .oom_kill = true,
					       .signal = true,
					       .window_ns = 5 * NSEC_PER_SEC};

static void describe(void *text, const struct pin *p)
{
	g_string_append_printf(text, "%s x%" PRIu64 " in %" PRIu64 " (%" PRIu64 "-%" PRIu64 "); ",
			       p->cause, p->n_events, p->slot, p->slots.first, p->slots.last);
}

static void end_slot(struct incidents *i, uint64_t number, unsigned cpu_percent, GString *text)
{
	struct slot_summary slot = {.number = number,
				    .duration_ns = NSEC_PER_SEC,
				    .cpu_ns = cpu_percent * (NSEC_PER_SEC / 100)};
	incidents_end_slot(i, &rules, NSEC_PER_SEC, &slot, number * NSEC_PER_SEC, describe, text);
}

static void a_spell_counts_once_and_a_dip_starts_it_anew(void **state)
{
	const unsigned percents[] = {0, 95, 95, 95, 95, 95, 90, 95, 95, 10, 400, 91, 91};
	g_autoptr(GString) text = g_string_new(NULL);
	struct incidents i = {0};
	for (size_t n = 0; n < G_N_ELEMENTS(percents); n++)
		end_slot(&i, n, percents[n], text);
	assert_string_equal(text->str, "cpu x1 in 1 (0-6); cpu x1 in 10 (7-15); ");
}

static void a_death_waits_for_its_own_slot_and_counts_once(void **state)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct incidents i = {0};
	struct member_record death = {
		.event = MEMBER_KILLED, .pid = 7, .time_ns = 11100 * NSEC_PER_MSEC, .signal = 40};
	incidents_note_death(&i, &death);
	incidents_note_death(&i, &death);
	death.pid++;
	incidents_note_death(&i, &death);
	assert_string_equal(i.events[INCIDENT_SIGNAL].detail, " (7) was killed by signal 40");
	for (uint64_t n = 10; n < 13; n++)
		end_slot(&i, n, 0, text);
	assert_string_equal(text->str, "signal x2 in 11 (8-14); ");
}

static uint64_t n_incidents(const char *name, enum member_event event, int signal)
{
	struct incidents i = {0};
	struct member_record death = {.event = event, .pid = 7, .signal = signal};
	g_strlcpy(death.name, name, sizeof(death.name));
	incidents_note_death(&i, &death);
	uint64_t n = i.events[INCIDENT_SIGNAL].n + i.events[INCIDENT_OOM_KILL].n;
	incidents_clear(&i);
	return n;
}

static void a_helper_that_is_ended_is_no_incident_but_a_service_is(void **state)
{
	assert_int_equal(n_incidents("profd-query", MEMBER_KILLED, SIGKILL), 0);
	assert_int_equal(n_incidents("profd-elf", MEMBER_KILLED, SIGXCPU), 0);
	assert_int_equal(n_incidents("profd-match", MEMBER_KILLED, SIGABRT), 0);
	assert_int_equal(n_incidents("profd-files", MEMBER_KILLED, SIGKILL), 0);
	assert_int_equal(n_incidents("profd-debuginfod", MEMBER_KILLED, SIGKILL), 0);
	assert_int_equal(n_incidents("profd-elf", MEMBER_OOM_KILLED, SIGKILL), 1);
	assert_int_equal(n_incidents("profd", MEMBER_KILLED, SIGKILL), 1);
	assert_int_equal(n_incidents("profd-serve", MEMBER_KILLED, SIGSEGV), 1);
	assert_int_equal(n_incidents("profd-elfin", MEMBER_KILLED, SIGKILL), 1);
}

static void a_failure_counts_once_through_the_states_that_follow_it(void **state)
{
	const char *const results[] = {"success", "signal", "signal", "success", "timeout"};
	g_autoptr(GString) text = g_string_new(NULL);
	struct incidents i = {0};
	for (size_t n = 0; n < G_N_ELEMENTS(results); n++) {
		incidents_note_unit_result(&i, results[n]);
		incidents_note_unit_change(&i, "a.service", n * NSEC_PER_SEC + 1);
		end_slot(&i, n, 0, text);
	}
	incidents_clear(&i);
	assert_string_equal(text->str, "unit_failed x1 in 1 (0-4); unit_failed x1 in 4 (1-7); ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_spell_counts_once_and_a_dip_starts_it_anew),
		cmocka_unit_test(a_death_waits_for_its_own_slot_and_counts_once),
		cmocka_unit_test(a_helper_that_is_ended_is_no_incident_but_a_service_is),
		cmocka_unit_test(a_failure_counts_once_through_the_states_that_follow_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

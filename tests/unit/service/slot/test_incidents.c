/* The rules for incidents, on slots of one second. Slot N starts at monotonic second N. */
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "service/slot/intake_events.h"
#include "service/source/events/unit_failures.h"
#include "store/slot/value_names.h"

static const struct incident_settings rules = {.cpu_above_percent = 90,
					       .cpu_for_ns = 3 * NSEC_PER_SEC,
					       .unit_failed = true,
					       .oom_kill = true,
					       .signal = true,
					       .window_ns = 5 * NSEC_PER_SEC};

static void describe(void *text, const struct pin *p)
{
	g_string_append_printf(text,
			       "%s x%" PRIu64 " in %" PRIu64 " (%" PRIu64 "-%" PRIu64 ")%s%s; ",
			       p->cause, p->n_events, p->slot, p->slots.first, p->slots.last,
			       p->labels ? " " : "", p->labels ?: "");
}

/* The services a and b have a sample for each percent of a core, and the rest have no labels. */
static void end_slot(struct incidents *i, uint64_t number, unsigned cpu_percent, unsigned a,
		     unsigned b, GString *text)
{
	struct slot slot = {.summary = {.number = number,
					.duration_ns = NSEC_PER_SEC,
					.cpu_ns = cpu_percent * (NSEC_PER_SEC / 100)}};
	if (a)
		slot_values_put(&slot.values,
				&(struct slot_value){"service=a", VALUE_SAMPLES, "", .value = a});
	if (b)
		slot_values_put(&slot.values,
				&(struct slot_value){"service=b", VALUE_SAMPLES, "", .value = b});
	incidents_end_slot(i, &rules, NSEC_PER_SEC, &slot, number * NSEC_PER_SEC, describe, text);
	slot_values_free(slot.values);
}

static void a_spell_counts_once_and_a_dip_starts_it_anew(void **state)
{
	const unsigned percents[] = {0, 95, 95, 95, 95, 95, 90, 95, 95, 10, 400, 91, 91};
	g_autoptr(GString) text = g_string_new(NULL);
	struct incidents i = {0};
	for (size_t n = 0; n < G_N_ELEMENTS(percents); n++)
		end_slot(&i, n, percents[n], percents[n], 0, text);
	assert_string_equal(text->str,
			    "cpu x1 in 1 (0-6) service=a; cpu x1 in 10 (7-15) service=a; ");
	incidents_clear(&i);
}

static void a_service_has_spells_of_its_own_on_a_host_that_is_always_busy(void **state)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct incidents i = {0};
	for (size_t n = 0; n < 20; n++) {
		unsigned b = n >= 10 && n < 16 ? 100 : 60;
		end_slot(&i, n, 60 + b, 60, b, text);
	}
	assert_string_equal(text->str, "cpu x1 in 0 (0-5); cpu x1 in 10 (7-15) service=b; ");
	incidents_clear(&i);
}

static void events_wait_for_their_own_slot_and_stay_apart_by_instance(void **state)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct incidents i = {0};
	struct instance *a = instance_new(INSTANCE_UNIT, 1, "/a.service", "a", NULL);
	struct instance *b = instance_new(INSTANCE_UNIT, 2, "/b.service", "b", NULL);
	incidents_note(&i, a, EVENT_SIGNAL, 11100 * NSEC_PER_MSEC, "");
	incidents_note(&i, b, EVENT_SIGNAL, 11200 * NSEC_PER_MSEC, "");
	incidents_note(&i, a, EVENT_SIGNAL, 11300 * NSEC_PER_MSEC, "");
	instance_unref(a);
	instance_unref(b);
	for (uint64_t n = 10; n < 13; n++)
		end_slot(&i, n, 0, 0, 0, text);
	assert_string_equal(text->str,
			    "signal x2 in 11 (8-14) service=a; signal x1 in 11 (8-14) service=b; ");
	incidents_clear(&i);
}

static void the_events_of_too_many_instances_are_counted_together(void **state)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct incidents i = {0};
	for (int n = 0; n < INCIDENTS_MAX_PENDING + 40; n++) {
		struct instance *instance = instance_new(INSTANCE_UNIT, n, "/a.service", "a", NULL);
		incidents_note(&i, instance, EVENT_OOM_KILL, 1, "");
		instance_unref(instance);
	}
	end_slot(&i, 0, 0, 0, 0, text);
	assert_true(g_str_has_suffix(text->str, "service=a; oom_kill x40 in 0 (0-3); "));
	incidents_clear(&i);
}

/* An intake with one open draft. Its selection is never looked into. */
static void open_intake(struct intake *in, struct draft_budget *budget)
{
	*budget = (struct draft_budget){.max_bytes = 1 << 20};
	*in = (struct intake){.selection = (struct selection *)budget, .series = {"app", budget}};
	series_open(&in->series, 0);
}

static void close_intake(struct intake *in)
{
	series_clear(&in->series);
	incidents_clear(&in->incidents);
}

/* The record comes twice, as it does when two threads exit together. */
static unsigned n_deaths(const char *name, enum member_event event, int signal)
{
	static struct draft_budget budget;
	struct intake in;
	open_intake(&in, &budget);
	struct member_record death = {.event = event, .pid = 7, .signal = signal};
	g_strlcpy(death.name, name, sizeof(death.name));
	intake_add_death(&in, &death);
	intake_add_death(&in, &death);
	const GArray *events = in.series.open->labels.events;
	unsigned n = events ? events->len : 0;
	assert_int_equal(in.incidents.pending != NULL, n);
	close_intake(&in);
	return n;
}

static void a_helper_that_is_ended_is_no_incident_but_a_service_is(void **state)
{
	assert_int_equal(n_deaths("profd-query", MEMBER_KILLED, SIGKILL), 0);
	assert_int_equal(n_deaths("profd-elf", MEMBER_KILLED, SIGXCPU), 0);
	assert_int_equal(n_deaths("profd-match", MEMBER_KILLED, SIGABRT), 0);
	assert_int_equal(n_deaths("profd-files", MEMBER_KILLED, SIGKILL), 0);
	assert_int_equal(n_deaths("profd-debuginfod", MEMBER_KILLED, SIGKILL), 0);
	assert_int_equal(n_deaths("profd-elf", MEMBER_OOM_KILLED, SIGKILL), 1);
	assert_int_equal(n_deaths("profd", MEMBER_KILLED, SIGKILL), 1);
	assert_int_equal(n_deaths("profd-serve", MEMBER_KILLED, SIGSEGV), 1);
	assert_int_equal(n_deaths("profd-elfin", MEMBER_KILLED, 40), 1);
}

static void a_storm_of_starts_leaves_room_for_a_deploy_and_is_counted(void **state)
{
	static struct draft_budget budget;
	struct intake in;
	open_intake(&in, &budget);
	for (int n = 0; n < 100; n++) {
		struct instance *instance = instance_new(INSTANCE_UNIT, n, "/a.service", "a", NULL);
		for (int k = 0; k < 10; k++)
			intake_add_event(&in, instance, &(struct slot_event){.kind = EVENT_START});
		assert_true(draft_labels_count_events(&in.series.open->labels, instance,
						      EVENT_START) <= EVENTS_MAX_ALIKE);
		instance_unref(instance);
	}
	intake_add_event(&in, NULL, &(struct slot_event){.kind = EVENT_DEPLOY});
	const struct draft *d = in.series.open;
	assert_int_equal(d->labels.events->len, EVENTS_MAX_ORDINARY + 1);
	assert_int_equal(d->n_events_dropped, 1000 - EVENTS_MAX_ORDINARY);
	close_intake(&in);
}

static void a_failure_counts_once_through_the_states_that_follow_it(void **state)
{
	const char *const results[] = {"success", "signal", "signal", "success", "timeout"};
	g_autoptr(GString) text = g_string_new(NULL);
	struct unit_failures *f = unit_failures_new();
	for (size_t n = 0; n < G_N_ELEMENTS(results); n++) {
		assert_null(unit_failures_hear(f, &(struct unit_news){"a.service", results[n]}));
		assert_null(unit_failures_hear(f, &(struct unit_news){"b.service", NULL, n + 1}));
		const char *failed =
			unit_failures_hear(f, &(struct unit_news){"a.service", NULL, n + 1});
		g_string_append_printf(text, "%s ", failed ?: "-");
	}
	unit_failures_free(f);
	assert_string_equal(text->str, "- signal - - timeout ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_spell_counts_once_and_a_dip_starts_it_anew),
		cmocka_unit_test(a_service_has_spells_of_its_own_on_a_host_that_is_always_busy),
		cmocka_unit_test(events_wait_for_their_own_slot_and_stay_apart_by_instance),
		cmocka_unit_test(the_events_of_too_many_instances_are_counted_together),
		cmocka_unit_test(a_helper_that_is_ended_is_no_incident_but_a_service_is),
		cmocka_unit_test(a_storm_of_starts_leaves_room_for_a_deploy_and_is_counted),
		cmocka_unit_test(a_failure_counts_once_through_the_states_that_follow_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

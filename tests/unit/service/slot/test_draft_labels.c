#include "tests/unit/unit.h"

#include "service/slot/series.h"
#include "store/slot/value_names.h"

static struct instance *instances[3];
static struct slot *written;
static struct slot_tables *tables;

struct instance *directory_find(struct directory *d, uint64_t cgroup_id)
{
	return instances[cgroup_id];
}

static void on_slot(void *context, struct draft *d)
{
	draft_labels_finish(&d->labels, d->slot, d->tables);
	written = g_steal_pointer(&d->slot);
	tables = g_steal_pointer(&d->tables);
}

static void add(struct draft *d, uint64_t cgroup_id, uint32_t tid, enum portion_kind what,
		enum stack_end end)
{
	struct sample_record record = {.pid = 1, .tid = tid, .cgroup_id = cgroup_id};
	struct portion portion = {d, .what = what, .weight_ns = 10};
	assert_true(draft_admit(d, &record, &portion.thread));
	draft_add(&portion,
		  &(struct draft_sample){{WAIT_REASON_SLEEP}, &(struct user_stack){.end = end}});
}

static uint64_t value_of(const char *labels, const char *name)
{
	const struct slot_value *found = NULL;
	for (size_t i = 0; i < slot_n_values(written->values); i++) {
		const struct slot_value *v = slot_value(written->values, i);
		if (g_str_equal(v->labels, labels) && g_str_equal(v->name, name)) {
			assert_null(found);
			found = v;
		}
	}
	return found ? found->value : UINT64_MAX;
}

static const char *labels_of_sample(guint index)
{
	uint32_t thread = g_array_index(written->samples, struct slot_sample, index).thread;
	return slot_string(tables, slot_thread(tables, thread)->labels);
}

static void a_slot_waits_for_names_and_joins_the_runs_of_one_unit(void **state)
{
	instances[0] = instance_new(INSTANCE_UNIT, 7, "/web.service", "web", NULL);
	instances[1] = instance_new(INSTANCE_UNIT, 8, "/web.service", "web", NULL);
	instances[2] = instance_new(INSTANCE_CONTAINER, 9, "/docker/12ab", "12ab", NULL);
	instances[0]->is_named = instances[1]->is_named = true;
	struct draft_budget budget = {.max_bytes = 1 << 20};
	struct series series = {"host", &budget, on_slot};
	struct draft *d = series_open(&series, 0);
	d->directory = (struct directory *)instances;

	add(d, 0, 5, PORTION_CPU, STACK_WHOLE);
	add(d, 1, 5, PORTION_CPU, STACK_CUT_DEPTH);
	add(d, 2, 6, PORTION_CPU, STACK_WHOLE);
	add(d, 2, 6, PORTION_BLOCKED, STACK_WHOLE);
	struct slot_value cpu = {.name = VALUE_CPU, UNIT_NS, .value = 100};
	draft_labels_put_value(&d->labels, instances[0], &cpu);
	draft_labels_put_value(&d->labels, instances[1], &cpu);
	draft_labels_add_event(&d->labels, instances[2], &(struct slot_event){.kind = EVENT_START});
	draft_release(series_close(&series, 1000));
	assert_null(written);

	g_free(instances[2]->labels);
	instances[2]->labels = g_strdup("container=db&service=db");
	instances[2]->is_named = true;
	series_hand_on(&series);
	assert_non_null(written);
	assert_int_equal(tables->threads.n_items, 2);
	assert_string_equal(labels_of_sample(1), "service=web");
	assert_string_equal(labels_of_sample(2), "container=db&service=db");
	assert_int_equal(value_of("service=web", VALUE_SAMPLES), 2);
	assert_int_equal(value_of("service=web", VALUE_TRUNCATED), 1);
	assert_int_equal(value_of("service=web", VALUE_CPU), 200);
	assert_int_equal(value_of("service=web", VALUE_BLOCKED), UINT64_MAX);
	assert_int_equal(value_of("container=db&service=db", VALUE_BLOCKED), 10);
	assert_string_equal(slot_event(written->values, 0)->labels, "container=db&service=db");

	slot_free(written);
	slot_tables_free(tables);
	for (size_t i = 0; i < G_N_ELEMENTS(instances); i++)
		instance_unref(instances[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slot_waits_for_names_and_joins_the_runs_of_one_unit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The sums that a pack stores. tests/unit/query/vitals compares them with its slots. */
#include <fcntl.h>

#include "base/clock.h"
#include "base/os/file.h"
#include "store/pack/pack_builder.h"
#include "store/pack/pack_parts.h"
#include "store/slot/value_names.h"
#include "tests/unit/unit.h"

#define WEB_A "pod=a&service=web"
#define WEB_B "pod=b&service=web"
#define START_S 1799999998 /* Two seconds before a multiple of five minutes. */

/* What tests/golden/slot-format-2-sums.profile holds. It never changes. */
static GBytes *encode_example(void)
{
	auto_free(slot_tables) tables = slot_tables_new();
	g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func((GDestroyNotify)slot_free);
	for (uint64_t i = 0; i < 5; i++) {
		struct slot *s = slot_new();
		s->summary = (struct slot_summary){10 + i,
						   (int64_t)((START_S + i) * NSEC_PER_SEC),
						   NSEC_PER_SEC,
						   NSEC_PER_SEC,
						   .cpu_ns = i * 200 * NSEC_PER_MSEC,
						   .period_ns = 10 * NSEC_PER_MSEC,
						   .n_lost = {1}};
		const struct slot_value values[] = {
			{WEB_A, VALUE_CPU, UNIT_NS, false, i * 100 * NSEC_PER_MSEC},
			{WEB_B, VALUE_SAMPLES, UNIT_COUNT, false, 5},
			{WEB_A, VALUE_RSS, UNIT_BYTES, true, 900 - i},
		};
		for (size_t n = 0; n < G_N_ELEMENTS(values) - (i == 4); n++)
			slot_values_put(&s->values, &values[n]);
		if (i == 3)
			slot_values_add_event(&s->values, &(struct slot_event){WEB_B, EVENT_DEPLOY,
									       "image=2", 7, 42});
		g_ptr_array_add(slots, s);
	}
	return pack_encode(&(struct pack_label){"host", "host-1"}, tables,
			   (struct slot **)slots->pdata, slots->len);
}

static void check_example(const struct pack_sums *s)
{
	assert_string_equal(s->label.host, "host-1");
	assert_int_equal(s->runs->len, 2);
	const struct sums_run *run = sums_run(s, 1);
	assert_int_equal(run->summary.number, 12);
	assert_int_equal(sums_last_slot(run).number, 14);
	assert_int_equal(sums_last_slot(run).start_wall_ns, (START_S + 4) * NSEC_PER_SEC);
	assert_int_equal(run->summary.cpu_ns, 1800 * NSEC_PER_MSEC);
	assert_int_equal(slot_summary_lost(&run->summary), 3);
	assert_int_equal(run->peak, 8000);

	const struct sums_value *v =
		&g_array_index(s->values, struct sums_value, run->values.first);
	assert_int_equal(run->values.end - run->values.first, 3);
	assert_string_equal(sums_string(s, sums_series(s, v[1].series)->name), VALUE_SAMPLES);
	assert_int_equal(v[1].value, 15);
	assert_true(v[2].value == 897 && v[2].largest == 898 && v[2].last_slot == 1);

	const struct sums_cpu *cpu = &g_array_index(s->cpu, struct sums_cpu, run->cpu.first);
	assert_string_equal(sums_string(s, cpu[1].labels), WEB_B);
	assert_int_equal(cpu[0].cpu_ns, 900 * NSEC_PER_MSEC);
	assert_int_equal(cpu[1].cpu_ns, 150 * NSEC_PER_MSEC);
	assert_true(cpu[0].service_peak == 4500 && cpu[1].service_peak == 4500);

	const struct sums_event *e =
		&g_array_index(s->events, struct sums_event, run->events.first);
	assert_string_equal(sums_string(s, e->details), "image=2");
	assert_true(e->slot == 1 && e->slot_offset_ns == NSEC_PER_SEC && e->time_ns == 7 &&
		    e->pid == 42);
}

static void the_stored_sample_reads_whole(void **state)
{
	auto_close int fd = open(TESTS_DIR "/golden/slot-format-2-sums.profile", O_RDONLY);
	auto_free(pack_sums) sums = NULL;
	assert_int_equal(pack_sums_read(fd, &sums), 0);
	check_example(sums);
}

static void a_pack_from_before_sums_says_that_it_has_none(void **state)
{
	auto_close int fd = open(TESTS_DIR "/golden/slot-format-2.profile", O_RDONLY);
	struct pack_sums *sums;
	assert_int_equal(pack_sums_read(fd, &sums), -ENODATA);
}

static void the_sums_need_all_their_own_bytes_and_no_others(void **state)
{
	g_autoptr(GBytes) file = encode_example();
	const uint8_t *bytes = g_bytes_get_data(file, NULL);
	const uint8_t *end = memmem(bytes, g_bytes_get_size(file), "HEAD", 4);
	for (size_t size = 0; bytes + size <= end; size++) {
		auto_close int fd = file_from_memory(bytes, size);
		auto_free(pack_sums) sums = NULL;
		assert_int_equal(pack_sums_read(fd, &sums), bytes + size < end ? -EBADMSG : 0);
		if (sums)
			check_example(sums);
		g_autoptr(GBytes) content = g_bytes_new_static(bytes + 32, MAX(size, 32) - 32);
		auto_free(pack_sums) unchecked = NULL;
		assert_int_equal(pack_take_sums(content, &unchecked), sums ? 0 : -EBADMSG);
	}
}

static void a_hosts_values_take_little_of_the_builders_memory(void **state)
{
	auto_free(slot_tables) tables = slot_tables_new();
	auto_free(pack_builder) builder = pack_builder_new();
	auto_free(slot) s = slot_new();
	for (int i = 0; i < 200; i++) {
		g_autofree char *labels = g_strdup_printf("service=unit-%d", i);
		slot_values_put(&s->values, &(struct slot_value){labels, VALUE_CPU, UNIT_NS});
	}
	pack_builder_read_from(builder, tables);
	for (; s->summary.number < 300; s->summary.number++)
		pack_builder_add(builder, s);
	assert_in_range(pack_builder_bytes(builder), 200 * 299 * 2, 512 << 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_stored_sample_reads_whole),
		cmocka_unit_test(a_pack_from_before_sums_says_that_it_has_none),
		cmocka_unit_test(the_sums_need_all_their_own_bytes_and_no_others),
		cmocka_unit_test(a_hosts_values_take_little_of_the_builders_memory),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What version 2 of the codec has added. test_pack.c reads random slots back, with all their
 * fields. */
#include "base/buffer.h"
#include "base/clock.h"
#include "store/pack/pack_builder.h"
#include "store/sections.h"
#include "tests/unit/store/example_slots.h"
#include "tests/unit/unit.h"

static const struct sections_format format = {"PROFDPAK", 2};
static const char *const tags[] = {"HEAD", "VALS", "TABL", "BODY"};

static GBytes *read_golden(const char *name)
{
	g_autofree char *path = g_build_filename(TESTS_DIR, "golden", name, NULL);
	char *data;
	gsize size;
	assert_true(g_file_get_contents(path, &data, &size, NULL));
	return g_bytes_new_take(data, size);
}

static GByteArray *content_of(GBytes *file, const char *tag)
{
	auto_free(sections) s = NULL;
	GBytes *content;
	assert_int_equal(sections_open(file, &format, &s), 0);
	assert_int_equal(sections_read(s, tag, 0, SIZE_MAX, &content), 0);
	return g_bytes_unref_to_array(content);
}

/* The file with one section replaced, and good checksums. */
static GBytes *replace(GBytes *file, const char *tag, const GByteArray *content)
{
	GByteArray *copy = sections_begin(&format);
	for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
		g_autoptr(GByteArray) original = content_of(file, tags[i]);
		sections_add(copy, tags[i], g_str_equal(tags[i], tag) ? content : original,
			     SECTION_PLAIN);
	}
	return sections_finish(copy);
}

/* Copying a pack follows every index in it, so a sanitizer sees one that is out of range. */
static int copy_all(GBytes *file)
{
	auto_free(pack) p = NULL;
	auto_free(pack_builder) builder = pack_builder_new();
	return pack_open(file, &p)
		       ?: pack_builder_add_from(builder, p, (struct slot_range){0, UINT64_MAX});
}

static void the_stored_sample_of_format_2_reads_whole(void **state)
{
	auto_free(example) e = example_golden_2();
	g_autoptr(GBytes) golden = read_golden("slot-format-2.profile");
	assert_int_equal(example_compare(e, golden), 0);
}

static void damage_behind_good_checksums_yields_no_bad_index(void **state)
{
	g_autoptr(GBytes) golden = read_golden("slot-format-2.profile");
	const uint8_t masks[] = {1, 0x10, 0x80, 0xff};
	unsigned n_refused = 0;
	for (size_t n = 0; n < G_N_ELEMENTS(tags); n++) {
		g_autoptr(GByteArray) content = content_of(golden, tags[n]);
		for (size_t i = 0; i < content->len * sizeof(masks); i++) {
			content->data[i / sizeof(masks)] ^= masks[i % sizeof(masks)];
			g_autoptr(GBytes) damaged = replace(golden, tags[n], content);
			int r = copy_all(damaged);
			assert_true(r == 0 || r == -EBADMSG || r == -EPROTONOSUPPORT);
			n_refused += r < 0;
			content->data[i / sizeof(masks)] ^= masks[i % sizeof(masks)];
		}
	}
	assert_true(n_refused > 100);
}

static void an_unknown_part_is_skipped_unless_its_tag_is_odd(void **state)
{
	auto_free(example) e = example_golden_2();
	g_autoptr(GBytes) golden = read_golden("slot-format-2.profile");
	for (unsigned tag = 100; tag <= 101; tag++) {
		g_autoptr(GByteArray) tables = content_of(golden, "TABL");
		buffer_varint(tables, tag);
		buffer_varint(tables, 3);
		buffer_bytes(tables, "new", 3);
		g_autoptr(GBytes) file = replace(golden, "TABL", tables);
		assert_int_equal(example_compare(e, file), tag % 2 ? -EPROTONOSUPPORT : 0);
	}
}

static void values_are_read_without_the_tables_or_the_samples(void **state)
{
	g_autoptr(GBytes) golden = read_golden("slot-format-2.profile");
	g_autoptr(GByteArray) nothing = g_byte_array_new();
	g_autoptr(GBytes) file = replace(golden, "TABL", nothing);
	auto_free(pack) p = NULL;
	struct slot_values *values;
	assert_int_equal(copy_all(file), -EBADMSG);
	assert_int_equal(pack_open(file, &p), 0);
	assert_int_equal(pack_values(p, 3, &values), 0);
	assert_int_equal(slot_values_counter(values, "java_unread"), 2);
	assert_int_equal(slot_value(values, 1)->value, 62 << 20);
	slot_values_free(values);
	assert_int_equal(pack_values(p, 1, &values), 0);
	assert_int_equal(slot_value(values, 0)->value, 64 << 20);
	slot_values_free(values);
}

static bool is_shop(void *context, const char *labels)
{
	return strstr(labels, "service=shop");
}

static void the_samples_of_one_service_are_read_alone(void **state)
{
	g_autoptr(GBytes) golden = read_golden("slot-format-2.profile");
	auto_free(pack) p = NULL;
	assert_int_equal(pack_open(golden, &p), 0);
	pack_select(p, is_shop, NULL);
	for (size_t i = 0; i < pack_n_slots(p); i++) {
		auto_free(slot) s = NULL;
		assert_int_equal(pack_slot(p, i, &s), 0);
		assert_int_equal(s->samples->len, i > 0);
		assert_true(i == 0 || g_array_index(s->samples, struct slot_sample, 0).n_more == 4);
	}
}

/* In each slot, that many threads wait throughout. */
static GBytes *encode_waiting(size_t n_slots, uint32_t n_threads)
{
	auto_free(slot_tables) tables = slot_tables_new();
	g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func((GDestroyNotify)slot_free);
	for (size_t i = 0; i < n_slots; i++) {
		struct slot *s = slot_new();
		s->summary = (struct slot_summary){i, (int64_t)(i * NSEC_PER_SEC), NSEC_PER_SEC};
		for (uint32_t n = 0; n < n_threads; n++) {
			uint32_t thread =
				slot_add_thread(tables, &(struct slot_thread){1, n * 7919 % 10007});
			slot_add_sample(s, &(struct slot_sample){0, NSEC_PER_SEC, 0, thread,
								 .kind = SAMPLE_WAIT});
		}
		g_ptr_array_add(slots, s);
	}
	return pack_encode(&(struct pack_label){"web", "host-1"}, tables,
			   (struct slot **)slots->pdata, n_slots);
}

static void a_wait_that_goes_on_costs_nothing_in_later_slots(void **state)
{
	g_autoptr(GBytes) one = encode_waiting(1, 5000);
	g_autoptr(GBytes) many = encode_waiting(100, 5000);
	g_autoptr(GByteArray) first = content_of(one, "BODY");
	g_autoptr(GByteArray) all = content_of(many, "BODY");
	assert_int_equal(all->len, first->len + 99); /* The size of each later body, which is 0. */

	auto_free(pack) p = NULL;
	auto_free(slot) s = NULL;
	assert_int_equal(pack_open(many, &p), 0);
	assert_int_equal(pack_slot(p, 57, &s), 0);
	assert_int_equal(s->samples->len, 5000);
}

static void waits_that_cost_no_bytes_still_count_against_a_builders_limit(void **state)
{
	g_autoptr(GBytes) file = encode_waiting(100, 5000);
	auto_free(pack) p = NULL;
	auto_free(pack_builder) builder = pack_builder_new();
	pack_builder_limit(builder, 1 << 20);
	assert_int_equal(pack_open(file, &p), 0);
	assert_int_equal(pack_builder_add_from(builder, p, (struct slot_range){0, 99}), -EFBIG);
	assert_in_range(pack_builder_bytes(builder), 1 << 20, 2 << 20);
}

static void values_that_would_fill_the_memory_are_refused(void **state)
{
	g_autoptr(GBytes) golden = read_golden("slot-format-2.profile");
	g_autofree char *name = g_strnfill(4096, 'x');
	for (size_t n_values = 1000; n_values <= 2000; n_values += 1000) {
		g_autoptr(GByteArray) values = g_byte_array_new();
		buffer_varint(values, 1);
		buffer_string(values, name);
		buffer_bytes(values, "\1\1\1\1\0", 5); /* One series, with that string thrice. */
		buffer_varint(values, n_values);
		for (size_t i = 0; i < n_values + 4; i++)
			buffer_bytes(values, "\0\0", 2);
		g_autoptr(GBytes) file = replace(golden, "VALS", values);
		assert_int_equal(copy_all(file), n_values == 1000 ? 0 : -EBADMSG);
	}
}

static void idle_slots_take_two_bytes_each(void **state)
{
	g_autoptr(GBytes) one = encode_waiting(1, 0);
	g_autoptr(GBytes) many = encode_waiting(101, 0);
	g_autoptr(GBytes) more = encode_waiting(121, 0);
	assert_int_equal(g_bytes_get_size(more), g_bytes_get_size(many) + 2 * 20);
	/* A pack of several slots has their sums too. */
	assert_in_range(g_bytes_get_size(many), 1, 64 + 2 * 100 + 64);
	assert_in_range(g_bytes_get_size(one), 1, 64);
	assert_int_equal(copy_all(many), 0);
}

/* The counter was a field of the summary, and the language a kind of frame. */
static void a_slot_of_version_1_gets_its_language_and_its_counter_by_name(void **state)
{
	g_autoptr(GBytes) golden = read_golden("slot-format-1-python.profile");
	auto_free(pack) old = NULL;
	auto_free(pack_builder) builder = pack_builder_new();
	assert_int_equal(pack_open(golden, &old), 0);
	assert_int_equal(pack_builder_add_from(builder, old, (struct slot_range){0, UINT64_MAX}),
			 0);
	g_autoptr(GBytes) repacked = pack_builder_finish(builder, pack_label(old));

	auto_free(pack) reopened = NULL;
	struct slot_values *values;
	const struct slot_tables *t;
	assert_int_equal(pack_open(repacked, &reopened), 0);
	assert_int_equal(pack_values(reopened, 0, &values), 0);
	assert_int_equal(pack_tables(reopened, &t), 0);
	assert_int_equal(slot_values_counter(values, "python_unread"), 1);
	slot_values_free(values);
	unsigned n_frames = 0;
	for (uint32_t i = 0; i < t->frames.n_items; i++) {
		bool is_python = slot_frame(t, i)->kind == FRAME_LANGUAGE;
		assert_string_equal(slot_string(t, slot_frame(t, i)->language),
				    is_python ? "python" : "");
		n_frames += is_python;
	}
	assert_true(n_frames > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_stored_sample_of_format_2_reads_whole),
		cmocka_unit_test(damage_behind_good_checksums_yields_no_bad_index),
		cmocka_unit_test(an_unknown_part_is_skipped_unless_its_tag_is_odd),
		cmocka_unit_test(values_are_read_without_the_tables_or_the_samples),
		cmocka_unit_test(the_samples_of_one_service_are_read_alone),
		cmocka_unit_test(a_wait_that_goes_on_costs_nothing_in_later_slots),
		cmocka_unit_test(waits_that_cost_no_bytes_still_count_against_a_builders_limit),
		cmocka_unit_test(values_that_would_fill_the_memory_are_refused),
		cmocka_unit_test(idle_slots_take_two_bytes_each),
		cmocka_unit_test(a_slot_of_version_1_gets_its_language_and_its_counter_by_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

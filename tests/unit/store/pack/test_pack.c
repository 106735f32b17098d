/* The codec and its container: round trips, damage, and files from other versions. */
#include "tests/unit/unit.h"

#include "base/buffer.h"
#include "store/sections.h"
#include "tests/unit/store/example_slots.h"

enum {
	HEAD,
	TABL,
	BODY,
	N_PARTS
};
static const char *const tags[N_PARTS] = {"HEAD", "TABL", "BODY"};
static const struct sections_format format = {"PROFDPAK", 1};

static GBytes *read_golden(void)
{
	char *data;
	size_t size;
	assert_true(
		g_file_get_contents(TESTS_DIR "/golden/slot-format-1.profile", &data, &size, NULL));
	return g_bytes_new_take(data, size);
}

static GByteArray *golden_part(int part)
{
	g_autoptr(GBytes) golden = read_golden();
	auto_free(sections) s = NULL;
	GBytes *content;
	assert_int_equal(sections_open(golden, &format, &s), 0);
	assert_int_equal(sections_read(s, tags[part], 0, SIZE_MAX, &content), 0);
	return g_bytes_unref_to_array(content);
}

/* The golden file with one part replaced, and good checksums. */
static GBytes *golden_with(int replaced, const GByteArray *content)
{
	GByteArray *file = sections_begin(&format);
	for (int part = 0; part < N_PARTS; part++) {
		g_autoptr(GByteArray) original = golden_part(part);
		sections_add(file, tags[part], part == replaced ? content : original,
			     SECTION_PLAIN);
	}
	return sections_finish(file);
}

static void assert_indexes_hold(const struct slot_tables *t, const struct slot *s)
{
	for (guint i = 0; i < s->samples->len; i++) {
		const struct slot_sample *sample =
			&g_array_index(s->samples, struct slot_sample, i);
		assert_true(sample->thread < t->threads.n_items && sample->node < t->nodes.n_items);
		assert_true(sample->kind < N_SAMPLE_KINDS && sample->end < N_STACK_ENDS);
		assert_true(slot_thread(t, sample->thread)->name < t->strings->len);
	}
	for (uint32_t i = 1; i < t->nodes.n_items; i++) {
		assert_true(slot_node(t, i)->parent < i &&
			    slot_node(t, i)->frame < t->frames.n_items);
		const struct slot_frame *frame = slot_frame(t, slot_node(t, i)->frame);
		assert_true(frame->name < t->strings->len && frame->file < t->strings->len);
		assert_true(frame->kind != FRAME_NATIVE || frame->object < t->objects.n_items);
	}
}

static int decode_with(int part, const GByteArray *content)
{
	g_autoptr(GBytes) bytes = golden_with(part, content);
	auto_free(pack) p = NULL;
	auto_free(slot) s = NULL;
	const struct slot_tables *tables;
	int r = pack_open(bytes, &p);
	if (r == 0)
		r = pack_tables(p, &tables);
	if (r == 0)
		r = pack_slot(p, 0, &s);
	if (r == 0)
		assert_indexes_hold(tables, s);
	return r;
}

static void the_stored_sample_of_format_1_reads_whole(void **state)
{
	auto_free(example) e = example_golden();
	g_autoptr(GBytes) golden = read_golden();
	assert_int_equal(example_compare(e, golden), 0);
}

static void any_slot_reads_back(void **state)
{
	for (uint32_t seed = 0; seed < 300; seed++) {
		auto_free(example) e = example_random(seed, 1 + seed % 4, 60);
		g_autoptr(GBytes) bytes = example_encode(e);
		assert_int_equal(example_compare(e, bytes), 0);
	}
}

static void a_pack_of_hundreds_reads_back_from_several_blocks(void **state)
{
	auto_free(example) e = example_random(1, 400, 500);
	g_autoptr(GBytes) bytes = example_encode(e);
	assert_int_equal(example_compare(e, bytes), 0);
	auto_free(sections) s = NULL;
	assert_int_equal(sections_open(bytes, &(struct sections_format){"PROFDPAK", 2}, &s), 0);
	assert_true(sections_count(s, "BODY") > 2);

	/* Damage to the last block is noticed before any slot is given out. */
	size_t size = g_bytes_get_size(bytes);
	uint8_t *copy = g_memdup2(g_bytes_get_data(bytes, NULL), size);
	copy[size - 1] ^= 1;
	g_autoptr(GBytes) damaged = g_bytes_new_take(copy, size);
	auto_free(pack) p = NULL;
	struct slot *first;
	assert_int_equal(pack_open(damaged, &p), 0);
	assert_int_equal(pack_slot(p, 0, &first), -EBADMSG);
}

static void an_idle_day_in_packs_takes_under_2_megabytes(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(4);
	auto_free(slot_tables) tables = slot_tables_new();
	struct slot *slots[300];
	int64_t wall_ns = 1772334727000000000;
	for (size_t i = 0; i < G_N_ELEMENTS(slots); i++) {
		uint64_t duration_ns = g_rand_int_range(rand, 999900000, 1000100000);
		slots[i] = slot_new();
		slots[i]->summary = (struct slot_summary){
			.number = i,
			.start_wall_ns = wall_ns + g_rand_int_range(rand, 0, 1000),
			.duration_ns = duration_ns,
			.active_ns = duration_ns,
			.period_ns = 10101010,
			.host_weight = 1,
			.self_cpu_ns = g_rand_int_range(rand, 0, 1000000),
			.self_rss_bytes = 4096 * g_rand_int_range(rand, 5000, 5002),
		};
		wall_ns += (int64_t)duration_ns;
	}
	g_autoptr(GBytes) bytes =
		pack_encode(&(struct pack_label){"web", "host-1"}, tables, slots, 300);
	assert_in_range(g_bytes_get_size(bytes) * (86400 / 300), 1, 2000000);
	for (size_t i = 0; i < G_N_ELEMENTS(slots); i++)
		slot_free(slots[i]);
}

static void a_file_cut_at_any_length_is_refused(void **state)
{
	g_autoptr(GBytes) golden = read_golden();
	for (size_t size = 0; size < g_bytes_get_size(golden); size++) {
		g_autoptr(GBytes) cut = g_bytes_new(g_bytes_get_data(golden, NULL), size);
		struct pack *p;
		assert_int_equal(pack_open(cut, &p), -EBADMSG);
	}
}

static void any_flipped_bit_is_noticed(void **state)
{
	auto_free(example) e = example_golden();
	g_autoptr(GByteArray) file = g_bytes_unref_to_array(read_golden());
	for (size_t bit = 0; bit < file->len * 8; bit++) {
		file->data[bit / 8] ^= 1 << bit % 8;
		g_autoptr(GBytes) flipped = g_bytes_new(file->data, file->len);
		assert_true(example_compare(e, flipped) < 0);
		file->data[bit / 8] ^= 1 << bit % 8;
	}
}

static void damage_behind_good_checksums_yields_no_bad_index(void **state)
{
	const uint8_t masks[] = {1, 0x10, 0x80, 0xff};
	for (int part = 0; part < N_PARTS; part++) {
		g_autoptr(GByteArray) content = golden_part(part);
		assert_int_equal(decode_with(part, content), 0);
		for (size_t i = 0; i < content->len * sizeof(masks); i++) {
			content->data[i / sizeof(masks)] ^= masks[i % sizeof(masks)];
			int r = decode_with(part, content);
			assert_true(r == 0 || r == -EBADMSG || r == -EPROTONOSUPPORT);
			content->data[i / sizeof(masks)] ^= masks[i % sizeof(masks)];
		}
		while (content->len)
			assert_int_equal(
				decode_with(part, g_byte_array_set_size(content, content->len - 1)),
				-EBADMSG);
	}
}

static void summaries_outlive_damaged_samples(void **state)
{
	g_autoptr(GByteArray) file = g_bytes_unref_to_array(read_golden());
	file->data[file->len - 1] ^= 1;
	g_autoptr(GBytes) bytes = g_bytes_new(file->data, file->len);
	auto_free(pack) p = NULL;
	struct slot *s;
	assert_int_equal(pack_open(bytes, &p), 0);
	assert_int_equal(pack_summary(p, 0)->n_samples, 36);
	assert_int_equal(pack_slot(p, 0, &s), -EBADMSG);
}

static void a_newer_version_is_refused_as_such(void **state)
{
	g_autoptr(GBytes) bytes =
		sections_finish(sections_begin(&(struct sections_format){"PROFDPAK", 3}));
	struct pack *p;
	assert_int_equal(pack_open(bytes, &p), -EPROTONOSUPPORT);
}

static void an_unknown_kind_of_sample_is_from_a_newer_version(void **state)
{
	g_autoptr(GByteArray) body = g_byte_array_new();
	buffer_bytes(body, (uint8_t[]){7, 1, 0, 0, 0, 7 << 1, 0, 0}, 8);
	assert_int_equal(decode_with(BODY, body), -EPROTONOSUPPORT);
	body->data[5] = 0;
	assert_int_equal(decode_with(BODY, body), 0);
}

static void unknown_sections_and_appended_fields_are_skipped(void **state)
{
	GByteArray *file = sections_begin(&format);
	for (int part = 0; part < N_PARTS; part++) {
		g_autoptr(GByteArray) content = golden_part(part);
		buffer_string(content, "from a later version");
		sections_add(file, "NEW!", content, SECTION_FAST);
		sections_add(file, tags[part], content, SECTION_FAST);
	}
	g_autoptr(GBytes) bytes = sections_finish(file);
	auto_free(example) e = example_golden();
	assert_int_equal(example_compare(e, bytes), 0);
}

static void unknown_summary_fields_are_skipped_and_unknown_losses_counted(void **state)
{
	g_autoptr(GByteArray) head = g_byte_array_new();
	buffer_bytes(head, "t\0h\0\1\2", 6);
	for (int i = 0; i < 2; i++) {
		buffer_varint(head, 1 << 6 | UINT64_C(1) << 63);
		buffer_svarint(head, 99);
		buffer_svarint(head, -123456);
		buffer_varint(head, 1 | 1 << 20);
		buffer_svarint(head, 2);
		buffer_svarint(head, 5);
	}
	g_autoptr(GBytes) bytes = golden_with(HEAD, head);
	auto_free(pack) p = NULL;
	assert_int_equal(pack_open(bytes, &p), 0);
	assert_int_equal(pack_summary(p, 1)->number, 1);
	assert_int_equal(pack_summary(p, 1)->n_samples, 198);
	assert_int_equal(slot_summary_lost(pack_summary(p, 1)), 7);
}

static void a_section_is_not_inflated_past_the_limit(void **state)
{
	g_autoptr(GByteArray) zeros = g_byte_array_new_take(g_malloc0(1 << 20), 1 << 20);
	GByteArray *file = sections_begin(&format);
	sections_add(file, "ZERO", zeros, SECTION_FAST);
	assert_true(file->len < 1000);
	g_autoptr(GBytes) bytes = sections_finish(file);
	g_autoptr(GBytes) content = NULL;
	auto_free(sections) s = NULL;
	assert_int_equal(sections_open(bytes, &format, &s), 0);
	assert_int_equal(sections_read(s, "ZERO", 0, zeros->len - 1, &content), -EBADMSG);
	assert_int_equal(sections_read(s, "ZERO", 1, zeros->len, &content), -EBADMSG);
	assert_int_equal(sections_read(s, "ZERO", 0, zeros->len, &content), 0);
	assert_int_equal(g_bytes_get_size(content), zeros->len);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_stored_sample_of_format_1_reads_whole),
		cmocka_unit_test(any_slot_reads_back),
		cmocka_unit_test(a_pack_of_hundreds_reads_back_from_several_blocks),
		cmocka_unit_test(an_idle_day_in_packs_takes_under_2_megabytes),
		cmocka_unit_test(a_file_cut_at_any_length_is_refused),
		cmocka_unit_test(any_flipped_bit_is_noticed),
		cmocka_unit_test(damage_behind_good_checksums_yields_no_bad_index),
		cmocka_unit_test(summaries_outlive_damaged_samples),
		cmocka_unit_test(a_newer_version_is_refused_as_such),
		cmocka_unit_test(an_unknown_kind_of_sample_is_from_a_newer_version),
		cmocka_unit_test(unknown_sections_and_appended_fields_are_skipped),
		cmocka_unit_test(unknown_summary_fields_are_skipped_and_unknown_losses_counted),
		cmocka_unit_test(a_section_is_not_inflated_past_the_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What `save` is made of: the builder of packs, excerpts of symbol files, and the saved file. */
#include "base/buffer.h"
#include "store/folder/saved.h"
#include "store/pack/pack_builder.h"
#include "store/symbols/symbols_excerpt.h"
#include "tests/unit/store/example_slots.h"
#include "tests/unit/unit.h"

static void describe_thread(GString *text, const struct slot_tables *t, uint32_t index)
{
	const struct slot_thread *thread = slot_thread(t, index);
	g_string_append_printf(text, "[%u %u %s %s %s]", thread->pid, thread->tid,
			       slot_string(t, thread->name), slot_string(t, thread->process_name),
			       slot_string(t, thread->labels));
}

static void describe_stack(GString *text, const struct slot_tables *t, uint32_t leaf)
{
	for (uint32_t n = leaf; n; n = slot_node(t, n)->parent) {
		const struct slot_frame *f = slot_frame(t, slot_node(t, n)->frame);
		g_string_append_printf(text, "(%u %ju %s %s %u %u)", f->kind, (uintmax_t)f->offset,
				       slot_string(t, f->name), slot_string(t, f->file), f->line,
				       f->first_line);
		g_string_append_printf(text, "<%u %s %s>", f->flags, slot_string(t, f->language),
				       slot_string(t, f->detail));
		if (f->kind == FRAME_NATIVE)
			g_string_append_printf(text, "%u %s",
					       slot_object(t, f->object)->id.bytes[0],
					       slot_string(t, slot_object(t, f->object)->path));
	}
}

/* All of a slot's body, without any index. */
static char *describe(const struct slot_tables *t, const struct slot *s)
{
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < s->samples->len; i++) {
		struct slot_sample sample = g_array_index(s->samples, struct slot_sample, i);
		g_string_append_printf(text, "\n%ju %ju %u %u %u", (uintmax_t)sample.time_ns,
				       (uintmax_t)sample.weight_ns, sample.n_more, sample.kind,
				       sample.end);
		describe_thread(text, t, sample.thread);
		describe_stack(text, t, sample.node);
	}
	for (guint i = 0; i < s->notes->len; i++)
		g_string_append(text, slot_string(t, g_array_index(s->notes, uint32_t, i)));
	for (guint i = 0; i < s->filtered_threads->len; i++)
		describe_thread(text, t, g_array_index(s->filtered_threads, uint32_t, i));
	g_string_append_printf(text, "\n%d %ju %ju", s->counts_calls, (uintmax_t)s->n_own_hits,
			       (uintmax_t)s->n_other_hits);
	for (guint i = 0; i < s->calls->len; i++) {
		struct slot_calls calls = g_array_index(s->calls, struct slot_calls, i);
		g_string_append_printf(text, "\n%ju %u", (uintmax_t)calls.n_calls, calls.flags);
		describe_stack(text, t, calls.node);
	}
	for (size_t i = 0; i < slot_n_values(s->values); i++) {
		const struct slot_value *v = slot_value(s->values, i);
		g_string_append_printf(text, "\n%s %s %s %ju", v->labels, v->name, v->unit,
				       (uintmax_t)v->value);
	}
	for (size_t i = 0; i < slot_n_events(s->values); i++) {
		const struct slot_event *e = slot_event(s->values, i);
		g_string_append_printf(text, "\n%s %s %s %u", e->labels, e->kind, e->details,
				       e->pid);
	}
	return g_string_free(text, FALSE);
}

static struct pack *open_and_drop(GBytes *bytes, const struct slot_tables **ret_tables)
{
	struct pack *pack;
	assert_int_equal(pack_open(bytes, &pack), 0);
	assert_int_equal(pack_tables(pack, ret_tables), 0);
	g_bytes_unref(bytes);
	return pack;
}

static void copied_slots_equal_their_originals(void **state)
{
	auto_free(pack_builder) builder = pack_builder_new();
	for (uint32_t seed = 0; seed < 50; seed++) {
		auto_free(example) e = example_random(seed, 6, 20);
		const struct slot_tables *from, *to;
		auto_free(pack) source = open_and_drop(example_encode(e), &from);
		pack_builder_read_from(builder, from);
		for (size_t i = 0; i < pack_n_slots(source); i++) {
			auto_free(slot) original = NULL;
			auto_free(slot) copy = NULL;
			assert_int_equal(pack_slot(source, i, &original), 0);
			original->summary.n_lost_other = seed;
			pack_builder_add(builder, original);
			auto_free(pack) built = open_and_drop(
				pack_builder_finish(builder, pack_label(source)), &to);
			assert_int_equal(pack_slot(built, 0, &copy), 0);

			g_autofree char *expected = describe(from, original);
			g_autofree char *got = describe(to, copy);
			assert_string_equal(got, expected);
			assert_memory_equal(&copy->summary, &original->summary,
					    sizeof(copy->summary));
			for (guint s = 0; s < to->strings->len; s++)
				assert_non_null(strstr(expected, slot_string(to, s)));
		}
	}
}

static GBytes *read_golden(const char *name)
{
	g_autofree char *path = g_build_filename(TESTS_DIR, "golden", name, NULL);
	char *data;
	size_t size;
	assert_true(g_file_get_contents(path, &data, &size, NULL));
	return g_bytes_new_take(data, size);
}

static void assert_same_answer(struct symbols *whole, struct symbols *part, uint64_t offset)
{
	struct symbols_location a, b;
	assert_int_equal(symbols_lookup(whole, offset, &a), 0);
	assert_int_equal(symbols_lookup(part, offset, &b), 0);
	assert_int_equal(a.address, b.address);
	assert_int_equal(a.function_address, b.function_address);
	assert_int_equal(a.n_frames, b.n_frames);
	for (size_t i = 0; i < a.n_frames; i++) {
		assert_string_equal(a.frames[i].name, b.frames[i].name);
		assert_string_equal(a.frames[i].file, b.frames[i].file);
		assert_string_equal(a.frames[i].function_file, b.frames[i].function_file);
		assert_int_equal(a.frames[i].line, b.frames[i].line);
		assert_int_equal(a.frames[i].first_line, b.frames[i].first_line);
	}
}

static void an_excerpt_answers_as_the_whole_file_does(void **state)
{
	g_autoptr(GBytes) file = read_golden("symbol-format-1.symbols");
	auto_free(symbols) whole = NULL;
	assert_int_equal(symbols_open(file, &whole), 0);
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	for (size_t round = 0; round < 200; round++) {
		uint64_t offsets[20];
		size_t n = round % G_N_ELEMENTS(offsets);
		for (size_t i = 0; i < n; i++)
			offsets[i] = (uint64_t)g_rand_int_range(rand, 0xfe0, 0x1150);
		g_autoptr(GBytes) excerpt = NULL;
		auto_free(symbols) part = NULL;
		assert_int_equal(symbols_excerpt(whole, offsets, n, &excerpt), 0);
		assert_int_equal(symbols_open(excerpt, &part), 0);
		assert_string_equal(symbols_info(part)->build_id, symbols_info(whole)->build_id);
		for (size_t i = 0; i < n; i++)
			assert_same_answer(whole, part, offsets[i]);
	}
}

static void append(void *file, const void *data, size_t size)
{
	buffer_bytes(file, data, size);
}

/* Two histories of the golden slot. Only the second has a symbol file. */
static GByteArray *write_saved(uint64_t listed_slot)
{
	GByteArray *file = g_byte_array_new();
	g_autoptr(GBytes) pack = read_golden("slot-format-1.profile");
	g_autoptr(GBytes) symbols = g_bytes_new_static("names", 5);
	auto_free(saved_writer) w = saved_writer_new(append, file);
	saved_writer_add_pack(w, &(struct catalog_entry){listed_slot, listed_slot}, pack);
	saved_writer_end_history(w, &(struct pack_label){"web", "one"});
	saved_writer_add_pack(w, &(struct catalog_entry){42, 42}, pack);
	saved_writer_add_symbols(w, &(struct object_id){{7}}, symbols);
	saved_writer_end_history(w, &(struct pack_label){"web", "two"});
	saved_writer_finish(w);
	return file;
}

static int open_part(const GByteArray *file, size_t size, GPtrArray **ret)
{
	g_autoptr(GBytes) bytes = g_bytes_new(file->data, size);
	return saved_open(bytes, ret);
}

static void each_history_has_its_own_packs_and_symbols(void **state)
{
	g_autoptr(GByteArray) file = write_saved(41);
	g_autoptr(GPtrArray) histories = NULL;
	assert_int_equal(open_part(file, file->len, &histories), 0);
	assert_int_equal(histories->len, 2);
	struct saved_history *one = histories->pdata[0], *two = histories->pdata[1];
	assert_string_equal(saved_label(two)->host, "two");

	auto_free(pack) pack = NULL;
	assert_int_equal(saved_read(one, 0, &pack), -EBADMSG); /* It is not the slot listed. */
	assert_int_equal(saved_read(two, 0, &pack), 0);
	g_autoptr(GBytes) symbols = NULL;
	assert_int_equal(saved_read_symbols(one, &(struct object_id){{7}}, &symbols), -ENOENT);
	assert_int_equal(saved_read_symbols(two, &(struct object_id){{8}}, &symbols), -ENOENT);
	assert_int_equal(saved_read_symbols(two, &(struct object_id){{7}}, &symbols), 0);
	assert_int_equal(g_bytes_get_size(symbols), 5);
	assert_memory_equal(g_bytes_get_data(symbols, NULL), "names", 5);
}

static void a_file_cut_at_any_length_is_refused(void **state)
{
	g_autoptr(GByteArray) file = write_saved(42);
	GPtrArray *histories;
	for (size_t size = 0; size < file->len; size++)
		assert_int_equal(open_part(file, size, &histories), -EBADMSG);
}

static void any_flipped_bit_of_the_list_is_noticed(void **state)
{
	g_autoptr(GByteArray) file = write_saved(42);
	const uint8_t *list = memmem(file->data, file->len, "PROFDLST", 8);
	assert_non_null(list);
	GPtrArray *histories;
	for (size_t bit = (size_t)(list - file->data) * 8; bit < file->len * 8; bit++) {
		file->data[bit / 8] ^= 1 << bit % 8;
		assert_true(open_part(file, file->len, &histories) < 0);
		file->data[bit / 8] ^= 1 << bit % 8;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copied_slots_equal_their_originals),
		cmocka_unit_test(an_excerpt_answers_as_the_whole_file_does),
		cmocka_unit_test(each_history_has_its_own_packs_and_symbols),
		cmocka_unit_test(a_file_cut_at_any_length_is_refused),
		cmocka_unit_test(any_flipped_bit_of_the_list_is_noticed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

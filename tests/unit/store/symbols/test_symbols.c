/* The symbol file: the stored sample of its format, and files that are damaged or newer. */
#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/buffer.h"
#include "store/symbols/symbols_writer.h"
#include "tests/unit/unit.h"

static GByteArray *read_golden(void)
{
	char *data;
	size_t size;
	assert_true(g_file_get_contents(TESTS_DIR "/golden/symbol-format-1.symbols", &data, &size,
					NULL));
	return g_byte_array_new_take((uint8_t *)data, size);
}

static int open_part(const GByteArray *file, size_t size, struct symbols **ret)
{
	g_autoptr(GBytes) bytes = g_bytes_new(file->data, size);
	return symbols_open(bytes, ret);
}

/* "ADDRESS in ENTRY: NAME(DEFINITION)@PLACE ...", outermost first; or NULL. */
static char *describe(struct symbols *s, uint64_t offset)
{
	struct symbols_location at;
	if (symbols_lookup(s, offset, &at) < 0)
		return NULL;
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%jx in %jx:", (uintmax_t)at.address, (uintmax_t)at.function_address);
	for (const struct symbols_frame *f = at.frames; f < at.frames + at.n_frames; f++)
		g_string_append_printf(text, " %s(%s:%u)@%s:%u", f->name, f->function_file,
				       f->first_line, f->file, f->line);
	return g_string_free(text, FALSE);
}

static const struct {
	uint64_t offset;
	const char *description;
} golden_answers[] = {
	{0x0fff, "fff in fff: (:0)@:0"},
	{0x1000, "401000 in 401000: (:0)@:0"},
	{0x1010, "401010 in 401100: outer(/src/a.c:10)@/src/a.c:19"},
	{0x1020, "401020 in 401020: (:0)@:0"},
	{0x1100, "401100 in 401100: outer(/src/a.c:10)@/src/a.c:11"},
	{0x1117,
	 "401117 in 401100: outer(/src/a.c:10)@/src/a.c:12 _Z5inneri(/src/b.h:3)@/src/b.h:4"},
	{0x1123, "401123 in 401120: (:0)@:0"},
	{0x1130, "401130 in 401130: (:0)@:0"},
};

/* Returns how many look-ups failed. Those that succeed must be right. */
static size_t check_golden_answers(struct symbols *s)
{
	size_t n_failed = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(golden_answers); i++) {
		g_autofree char *text = describe(s, golden_answers[i].offset);
		if (text)
			assert_string_equal(text, golden_answers[i].description);
		n_failed += !text;
	}
	return n_failed;
}

static void the_stored_sample_of_format_1_reads_whole(void **state)
{
	g_autoptr(GByteArray) file = read_golden();
	auto_free(symbols) s = NULL;
	assert_int_equal(open_part(file, file->len, &s), 0);
	assert_int_equal(check_golden_answers(s), 0);
	const struct symbols_head *head = symbols_head(s);
	assert_int_equal(head->flags, SYMBOLS_HAS_SYMTAB | SYMBOLS_HAS_LINES | SYMBOLS_FROM_DWARF);
	assert_string_equal(head->path, "/usr/bin/app");
	assert_string_equal(head->package, "app-server");
	assert_true(head->links.has_debug_frame && !head->links.has_dwarf);
	assert_string_equal(head->links.build_id, "0123abcd");
	assert_string_equal(head->links.debuglink, "app.debug");
	assert_int_equal(head->links.debuglink_crc, 0x11223344);
	assert_string_equal(head->links.alt_path, "../common");
	assert_string_equal(head->links.alt_build_id, "fe");
}

static void the_stored_sample_with_variants_reads_whole(void **state)
{
	auto_close int fd =
		open(TESTS_DIR "/golden/symbol-format-1-variants.symbols", O_RDONLY | O_CLOEXEC);
	auto_free(symbols) s = NULL;
	assert_int_equal(symbols_open_fd(fd, &s), 0);
	g_autofree char *shared = describe(s, 0x7f8);
	assert_string_equal(shared, "7f8 in 7f0: hash_address | hash_username(:0)@:0");
	g_autofree char *called = describe(s, symbols_enter(s, symbols_callee(s, 0x834), 0x7f8));
	assert_string_equal(called, "7f8 in 7f0: hash_username(/src/work.c:21)@/src/work.c:21");
	assert_int_equal(symbols_callee(s, 0x833), 0);
}

static void a_file_cut_at_any_length_is_refused(void **state)
{
	g_autoptr(GByteArray) file = read_golden();
	struct symbols *s;
	for (size_t size = 0; size < file->len; size++)
		assert_int_equal(open_part(file, size, &s), -EBADMSG);
}

static void no_flipped_bit_gives_a_wrong_name(void **state)
{
	g_autoptr(GByteArray) file = read_golden();
	size_t n_partly_read = 0;
	for (size_t bit = 0; bit < file->len * 8; bit++) {
		file->data[bit / 8] ^= 1 << bit % 8;
		auto_free(symbols) s = NULL;
		if (open_part(file, file->len, &s) == 0)
			n_partly_read += check_golden_answers(s) > 0;
		file->data[bit / 8] ^= 1 << bit % 8;
	}
	assert_true(n_partly_read > 0);
}

static void a_newer_version_is_refused_as_such(void **state)
{
	g_autoptr(GByteArray) file = read_golden();
	file->data[SYMBOLS_MAGIC_BYTES]++;
	struct symbols *s;
	assert_int_equal(open_part(file, file->len, &s), -EPROTONOSUPPORT);
}

static void unknown_records_and_fields_are_skipped(void **state)
{
	const char directory[] = "\x63\x03new"
				 "\x01\x0a\x01/a\0\0later";
	char packed[100];
	size_t size = ZSTD_compress(packed, sizeof(packed), directory, sizeof(directory) - 1, 1);
	g_autoptr(GByteArray) file = g_byte_array_set_size(read_golden(), SYMBOLS_HEADER_BYTES);
	buffer_bytes(file, packed, size);
	buffer_uint(file, size, 4);
	auto_free(symbols) s = NULL;
	assert_int_equal(open_part(file, file->len, &s), 0);
	assert_string_equal(symbols_info(s)->path, "/a");
}

static void rows_read_back_across_blocks(void **state)
{
	enum {
		N_ROWS = 60000
	};
	g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
	g_autofree struct symbols_scope *scopes = g_new(struct symbols_scope, N_ROWS);
	auto_close int fd = memfd_create("symbols", MFD_CLOEXEC);
	auto_free(symbols_writer) writer = symbols_writer_new(fd);
	for (uint32_t i = 0; i < N_ROWS; i++) {
		g_autofree char *name = g_strdup_printf("f%u", i);
		scopes[i] = (struct symbols_scope){.name = g_string_chunk_insert(names, name),
						   .file = "",
						   .call_file = "",
						   .entry = 3 * (i / 10 * 10),
						   .caller = i % 10 ? &scopes[i - 1] : NULL,
						   .depth = i % 10};
		symbols_writer_add(writer, &(struct symbols_row){3 * i, &scopes[i], "", i % 77});
	}
	struct symbols_head head = {
		.path = "", .package = "", .n_segments = 1, .segments = {{.size = 3 * N_ROWS}}};
	assert_int_equal(symbols_writer_finish(writer, &head), 0);

	auto_free(symbols) s = NULL;
	assert_int_equal(symbols_open_fd(fd, &s), 0);
	assert_true(symbols_n_blocks(s) > 5);
	for (uint32_t offset = 0; offset < 3 * N_ROWS; offset++) {
		struct symbols_location at;
		const struct symbols_scope *scope = &scopes[offset / 3];
		assert_int_equal(symbols_lookup(s, offset, &at), 0);
		assert_int_equal(at.function_address, scope->entry);
		assert_int_equal(at.n_frames, scope->depth + 1);
		assert_string_equal(at.frames[scope->depth].name, scope->name);
		assert_int_equal(at.frames[scope->depth].line, offset / 3 % 77);
	}
}

static void a_failed_write_is_reported(void **state)
{
	auto_free(symbols_writer) writer = symbols_writer_new(-1);
	assert_int_equal(
		symbols_writer_finish(writer, &(struct symbols_head){.path = "", .package = ""}),
		-EBADF);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_stored_sample_of_format_1_reads_whole),
		cmocka_unit_test(the_stored_sample_with_variants_reads_whole),
		cmocka_unit_test(a_file_cut_at_any_length_is_refused),
		cmocka_unit_test(no_flipped_bit_gives_a_wrong_name),
		cmocka_unit_test(a_newer_version_is_refused_as_such),
		cmocka_unit_test(unknown_records_and_fields_are_skipped),
		cmocka_unit_test(rows_read_back_across_blocks),
		cmocka_unit_test(a_failed_write_is_reported),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

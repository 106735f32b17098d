/* The decoders of V8's tables, on tables that are written here. */
#include "tests/unit/unit.h"

#include "base/buffer.h"
#include "runtime/v8/code/v8_jumps.h"
#include "runtime/v8/code/v8_optimized.h"

#define NODE_20 1103
#define NODE_24 1306
#define NODE_26 1406

/* Opcodes of Node 24. */
#define FRAME 1
#define BUILTIN_FRAME 2
#define BEGIN 14
#define LITERAL 38
#define RUN 45

#define BYTES(...) cursor_make((const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))
#define NONE cursor_make(NULL, 0)

static uint64_t pack(int32_t position, uint32_t site)
{
	return (uint64_t)site << 31 | (uint64_t)(position + 1) << 1;
}

static GByteArray *write_table(uint32_t version, const struct v8_point *points, size_t n)
{
	GByteArray *table = g_byte_array_new();
	int64_t offset = -1, packed = 0;
	for (size_t i = 0; i < n; i++) {
		int64_t advance = points[i].offset - offset;
		if (v8_format_find(version)->has_two_flags)
			buffer_varint(table, advance << 2 | i % 4);
		else
			buffer_svarint(table, i % 2 ? advance : -advance - 1);
		buffer_svarint(table, (int64_t)pack(points[i].position, points[i].site) - packed);
		offset = points[i].offset;
		packed = (int64_t)pack(points[i].position, points[i].site);
	}
	return table;
}

static struct cursor cursor_of(const GByteArray *bytes)
{
	return cursor_make(bytes->data, bytes->len);
}

static const struct v8_point some_points[] = {{2, 9000},         {5, 70},           {5, 80},
					      {300, 1 << 29, 3}, {310, 1 << 29, 3}, {400, 4}};

static void a_position_holds_until_the_next_entry(void **state)
{
	for (uint32_t version = NODE_20; version <= NODE_26; version += NODE_26 - NODE_20) {
		g_autoptr(GByteArray) table =
			write_table(version, some_points, G_N_ELEMENTS(some_points));
		struct v8_points points =
			v8_positions_decode(v8_format_find(version), cursor_of(table), false);
		assert_int_equal(points.n, 4);
		assert_null(v8_points_find(points, 1));
		assert_int_equal(v8_points_find(points, 4)->position, 9000);
		assert_int_equal(v8_points_find(points, 5)->position, 80);
		assert_int_equal(v8_points_find(points, 399)->position, 1 << 29);
		assert_int_equal(v8_points_find(points, 399)->site, 3);
		assert_int_equal(v8_points_find(points, 9999)->position, 4);
		g_free(points.at);
	}
}

static void what_follows_a_cut_is_unknown(void **state)
{
	g_autoptr(GByteArray) table = write_table(NODE_20, some_points, G_N_ELEMENTS(some_points));
	for (size_t size = 0; size < table->len; size++) {
		struct v8_points points = v8_positions_decode(v8_format_find(NODE_20),
							      cursor_make(table->data, size), true);
		assert_int_equal(v8_points_find(points, 400)->position, V8_NO_POSITION);
		assert_int_equal(v8_points_find(points, 400)->site, V8_UNKNOWN_SITE);
		g_free(points.at);
	}
}

static void baseline_code_follows_its_bytecodes(void **state)
{
	/* LdaSmi, the same with a wide and an extra wide operand, and LdaZero. */
	struct cursor bytecodes = BYTES(13, 1, 0, 13, 1, 1, 1, 13, 1, 1, 1, 1, 12);
	struct v8_points positions = {(struct v8_point[]){{0, 10}, {2, 20}, {6, 30}, {12, 40}}, 4};
	const struct v8_format *format = v8_format_find(NODE_24);
	struct v8_points points =
		v8_positions_of_baseline(format, BYTES(16, 4, 5, 6, 7), bytecodes, positions);
	const struct v8_point expected[] = {{0, 10}, {20, 20}, {25, 30}, {31, 40}};
	assert_int_equal(points.n, 4);
	assert_memory_equal(points.at, expected, sizeof(expected));
	g_free(points.at);

	/* A build with other bytecodes gets no lines, rather than wrong ones. */
	assert_int_equal(
		v8_positions_of_baseline(format, BYTES(16, 4, 5, 6), bytecodes, positions).n, 0);
}

static void assert_place(const struct v8_optimized *code, uint32_t place, uint32_t function,
			 int32_t position, bool is_nearby)
{
	bool was_nearby = false;
	struct v8_point point = v8_optimized_find(code, place, &was_nearby);
	assert_int_equal(point.site ? code->sites[point.site - 1].function : 0, function);
	assert_int_equal(point.position, position);
	assert_int_equal(was_nearby, is_nearby);
}

/* The widths of a safepoint with exits, in which each field has one byte. */
#define NARROW_SAFEPOINTS (1 | 1 << 4 | 1 << 7)

static void abandoned_code_keeps_the_positions_of_its_calls(void **state)
{
	g_autoptr(GByteArray) table = write_table(
		NODE_20, (struct v8_point[]){{0, 10}, {20, 500, 1}, {30, 12}, {40, 7, 2}}, 4);
	g_autoptr(GByteArray) sites = g_byte_array_new();
	buffer_uint(sites, pack(11, 0), 8);
	buffer_uint(sites, 0, 8);
	struct cursor parts[V8_N_PARTS] = {[V8_PART_POSITIONS] = cursor_of(table),
					   [V8_PART_SITES] = cursor_of(sites),
					   [V8_PART_SAFEPOINTS] = BYTES(30, 1, 101)};
	struct v8_code_record record = {.kind = V8_RECORD_TURBOFAN,
					.optimized = {NARROW_SAFEPOINTS, 100}};
	struct v8_optimized code = v8_optimized_decode(v8_format_find(NODE_20), &record, parts,
						       (struct v8_points[2]){0}, 2);
	assert_place(&code, 30, 1, 500, false);
	assert_place(&code, 100, 1, 500, false);
	assert_place(&code, 30 | V8_PLACE_IS_LEAF, 0, 12, false);
	assert_int_equal(code.sites[0].position, 11);
	assert_int_equal(v8_optimized_find(&code, 41, &(bool){0}).site, V8_UNKNOWN_SITE);
	v8_optimized_clear(&code);
}

/* Maglev's code with three calls, at 30, 60 and 90. The first two are in an inlined function. */
static struct v8_optimized decode_maglev(size_t n_translation_bytes, struct cursor instructions,
					 struct cursor positions)
{
	/* Operands are doubled, since their lowest bit is the sign. */
	/* clang-format off */
	static const uint8_t translations[] = {
		BEGIN, 0, 4, 4, FRAME, 8, 2, 0, 0, LITERAL, 4, FRAME, 0, 0, 0, 0,
		BEGIN, 16, 6, 6, RUN + 2, FRAME, 6, 0, 0, 0, BUILTIN_FRAME, 0, 0, 0,
		BEGIN, 30, 2, 2, FRAME, 18, 2, 0, 0,
	};
	/* clang-format on */
	g_autoptr(GByteArray) exits = g_byte_array_new();
	const uint64_t words[] = {0, 0, 200, 0, 16, 204, 0, 30, 208};
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		buffer_uint(exits, words[i] << 32, 8);
	struct cursor parts[V8_N_PARTS] = {
		[V8_PART_SAFEPOINTS] =
			BYTES(30, 1, 201, 0, 60, 2, 205, 0, 65, 0, 0, 0, 90, 3, 209, 0),
		[V8_PART_INSTRUCTIONS] = instructions,
		[V8_PART_POSITIONS] = positions,
		[V8_PART_EXITS] = cursor_of(exits),
		[V8_PART_TRANSLATIONS] =
			cursor_make(translations, MIN(n_translation_bytes, sizeof(translations))),
	};
	struct v8_points functions[] = {{(struct v8_point[]){{4, 40}, {9, 90}}, 2},
					{(struct v8_point[]){{0, 500}, {3, 530}}, 2}};
	struct v8_code_record record = {.kind = V8_RECORD_MAGLEV,
					.optimized = {NARROW_SAFEPOINTS, 200}};
	return v8_optimized_decode(v8_format_find(NODE_24), &record, parts, functions, 2);
}

static void maglev_has_its_inlined_functions_from_translations(void **state)
{
	struct v8_optimized code = decode_maglev(SIZE_MAX, NONE, NONE);
	assert_place(&code, 30, 1, 500, false);
	assert_place(&code, 60, 1, 530, false);
	assert_place(&code, 204, 1, 530, false);
	assert_place(&code, 90, 0, 90, false);
	assert_int_equal(code.n_sites, 1);
	assert_int_equal(code.sites[0].position, 40);
	v8_optimized_clear(&code);
}

static void between_calls_only_a_function_that_has_both_is_named(void **state)
{
	struct v8_optimized code = decode_maglev(SIZE_MAX, NONE, NONE);
	assert_place(&code, 5 | V8_PLACE_IS_LEAF, 0, 40, true);
	assert_place(&code, 25 | V8_PLACE_IS_LEAF, 1, 500, true);
	assert_place(&code, 35 | V8_PLACE_IS_LEAF, 1, 530, true);
	assert_place(&code, 65, 0, 90, true);
	assert_place(&code, 150 | V8_PLACE_IS_LEAF, 0, 90, true);
	v8_optimized_clear(&code);
}

static void write_jump(uint8_t *instructions, struct v8_jump jump)
{
	uint32_t distance = jump.target - jump.end;
	instructions[jump.end - 6] = jump.is_conditional ? 0x0f : 0;
	instructions[jump.end - 5] = jump.is_conditional ? 0x80 : 0xe9;
	memcpy(instructions + jump.end - 4, &distance, sizeof(distance));
}

static void a_check_has_the_position_of_its_exit(void **state)
{
	uint8_t bytes[200] = {0};
	write_jump(bytes, (struct v8_jump){86, 200, true});
	struct v8_optimized code = decode_maglev(SIZE_MAX, cursor_make(bytes, sizeof(bytes)), NONE);
	assert_place(&code, 65 | V8_PLACE_IS_LEAF, 1, 500, true);
	assert_place(&code, 87 | V8_PLACE_IS_LEAF, 0, 90, true);
	v8_optimized_clear(&code);
}

static void a_detour_has_the_position_of_its_origin(void **state)
{
	uint8_t bytes[200] = {0};
	write_jump(bytes, (struct v8_jump){40, 150, true});
	write_jump(bytes, (struct v8_jump){170, 44});
	struct cursor instructions = cursor_make(bytes, sizeof(bytes));
	struct v8_optimized code = decode_maglev(SIZE_MAX, instructions, NONE);
	assert_place(&code, 160, 1, 530, true);
	assert_place(&code, 180, 0, 90, true);
	v8_optimized_clear(&code);

	g_autoptr(GByteArray) table =
		write_table(NODE_24, (struct v8_point[]){{0, 10}, {34, 11}, {44, 12}}, 3);
	code = decode_maglev(SIZE_MAX, instructions, cursor_of(table));
	assert_place(&code, 160, 0, 11, false);
	assert_place(&code, 140, 0, 12, false);
	assert_place(&code, 180, 0, 90, true);
	v8_optimized_clear(&code);
}

static void a_translation_that_is_cut_names_no_function(void **state)
{
	for (size_t size = 0; size < 30; size++) {
		struct v8_optimized code = decode_maglev(size, NONE, NONE);
		assert_int_equal(v8_optimized_find(&code, 60, &(bool){0}).site, V8_UNKNOWN_SITE);
		v8_optimized_clear(&code);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_position_holds_until_the_next_entry),
		cmocka_unit_test(what_follows_a_cut_is_unknown),
		cmocka_unit_test(baseline_code_follows_its_bytecodes),
		cmocka_unit_test(abandoned_code_keeps_the_positions_of_its_calls),
		cmocka_unit_test(maglev_has_its_inlined_functions_from_translations),
		cmocka_unit_test(between_calls_only_a_function_that_has_both_is_named),
		cmocka_unit_test(a_check_has_the_position_of_its_exit),
		cmocka_unit_test(a_detour_has_the_position_of_its_origin),
		cmocka_unit_test(a_translation_that_is_cut_names_no_function),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

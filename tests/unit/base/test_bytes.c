/* The buffer and the cursor, which are each other's inverse; and the intern table. */
#include "tests/unit/unit.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/intern.h"

static void integers_have_their_stated_bytes(void **state)
{
	g_autoptr(GByteArray) b = g_byte_array_new();
	buffer_uint(b, 0x01020304, 4);
	buffer_varint(b, 300);
	buffer_svarint(b, -2);
	buffer_string(b, "a");
	const uint8_t expected[] = {4, 3, 2, 1, 0xac, 2, 3, 'a', 0};
	assert_int_equal(b->len, sizeof(expected));
	assert_memory_equal(b->data, expected, sizeof(expected));
}

static bool reads_back(struct cursor *c, uint64_t value)
{
	return cursor_varint(c) == value && cursor_svarint(c) == (int64_t)~value &&
	       cursor_u8(c) == (uint8_t)value && cursor_u16(c) == (uint16_t)value &&
	       cursor_u32(c) == (uint32_t)value && cursor_u64(c) == value &&
	       strcmp(cursor_string(c), "end") == 0;
}

static void values_read_back_whole_and_fail_when_cut(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(2);
	for (int i = 0; i < 640; i++) {
		uint64_t value = ((uint64_t)g_rand_int(rand) << 32 | g_rand_int(rand)) >> i % 64;
		g_autoptr(GByteArray) b = g_byte_array_new();
		buffer_varint(b, value);
		buffer_svarint(b, (int64_t)~value);
		for (size_t size = 1; size <= 8; size *= 2)
			buffer_uint(b, value, size);
		buffer_string(b, "end");

		for (size_t size = 0; size <= b->len; size++) {
			g_autofree void *copy = g_memdup2(b->data, size);
			struct cursor c = cursor_make(copy, size);
			assert_int_equal(reads_back(&c, value), size == b->len);
			assert_int_equal(cursor_failed(&c), size < b->len);
		}
	}
}

static void a_failed_cursor_stays_failed(void **state)
{
	struct cursor c = cursor_make("\1\2\3", 3);
	assert_null(cursor_bytes(&c, UINT64_MAX));
	assert_int_equal(cursor_u8(&c), 0);
	assert_int_equal(cursor_varint(&c), 0);
	assert_string_equal(cursor_string(&c), "");
	assert_true(cursor_failed(&c));
}

static void an_endless_varint_fails(void **state)
{
	uint8_t bytes[12] = {0};
	memset(bytes, 0x80, 11);
	struct cursor c = cursor_make(bytes, sizeof(bytes));
	cursor_varint(&c);
	assert_true(cursor_failed(&c));
}

static void equal_records_keep_their_index_as_the_table_grows(void **state)
{
	struct intern t = INTERN_INIT(uint64_t);
	for (int pass = 0; pass < 2; pass++) {
		for (uint64_t i = 0; i < 5000; i++)
			assert_int_equal(intern_add(&t, &(uint64_t){i << 40}), i);
		intern_reserve(&t, 20000);
	}
	assert_int_equal(t.n_items, 5000);
	assert_int_equal(((uint64_t *)t.items)[77], UINT64_C(77) << 40);
	assert_true(intern_bytes(&t) >= 20000 * sizeof(uint64_t));

	intern_clear(&t);
	assert_int_equal(intern_bytes(&t), 0);
	assert_int_equal(intern_add(&t, &(uint64_t){9}), 0);
	intern_clear(&t);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_have_their_stated_bytes),
		cmocka_unit_test(values_read_back_whole_and_fail_when_cut),
		cmocka_unit_test(a_failed_cursor_stays_failed),
		cmocka_unit_test(an_endless_varint_fails),
		cmocka_unit_test(equal_records_keep_their_index_as_the_table_grows),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

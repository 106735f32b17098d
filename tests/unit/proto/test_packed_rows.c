/* Packed rows read back as the cells that they stand for. */
#include "proto/packed_rows.h"
#include "tests/unit/unit.h"

static const char columns_json[] = "[{'key': 'n', 'type': 'count'}, {'key': 't', 'type': 'text'},"
				   "{'key': 's', 'type': 'seconds'}, {'key': 'b', 'type': 'bar'}]";

static json_t *parse(const char *text)
{
	g_autofree char *copy = g_strdup(text);
	return json_loads(g_strdelimit(copy, "'", '"'), 0, NULL);
}

static GByteArray *example(void)
{
	GByteArray *batch = g_byte_array_new();
	struct packed_writer w = {0};
	const struct packed_cell full[] = {
		{INT64_MIN, NULL}, {0, "é"}, {250000000, NULL}, {9589, "paused"}};
	const struct packed_cell other[] = {{INT64_MAX, NULL}, {0, "é"}, {0, NULL}, {9589, NULL}};
	packed_put_row(&w, batch, "red", full, 4);
	packed_put_row(&w, batch, "red", full, 4);
	packed_put_row(&w, batch, NULL, other, 4);
	return batch;
}

static void rows_come_back_as_cells(void **state)
{
	json_auto_t *columns = parse(columns_json);
	json_auto_t *full = parse("{'n': -9223372036854775808, 't': 'é', 's': 0.25, 'b': "
				  "{'percent': 95.89, 'label': 'paused'}}");
	json_auto_t *other = parse("{'n': 9223372036854775807, 't': 'é', 's': 0.0, 'b': "
				   "{'percent': 95.89, 'label': ''}}");
	g_autoptr(GByteArray) batch = example();
	auto_free(packed_reader) r =
		packed_reader_new(columns, cursor_make(batch->data, batch->len));
	const char *style;
	for (int i = 0; i < 3; i++) {
		assert_true(json_equal(packed_reader_next(r, &style), i < 2 ? full : other));
		assert_string_equal(style, i < 2 ? "red" : "");
	}
	assert_null(packed_reader_next(r, &style));
	assert_false(packed_reader_failed(r));
}

static bool fails(const char *columns_text, const void *data, size_t size)
{
	json_auto_t *columns = parse(columns_text);
	auto_free(packed_reader) r = packed_reader_new(columns, cursor_make(data, size));
	for (const char *style; packed_reader_next(r, &style);)
		;
	return packed_reader_failed(r);
}

static void damage_is_noticed(void **state)
{
	g_autoptr(GByteArray) batch = example();
	unsigned n_whole = 0;
	for (size_t size = 1; size <= batch->len; size++)
		n_whole += !fails(columns_json, batch->data, size);
	assert_int_equal(n_whole, 3);
	assert_true(fails("[{'key': 'n', 'type': 'count'}]", batch->data, batch->len));
	assert_true(fails("[{'key': 't', 'type': 'text'}]", "\2\0\xff", 4));
	assert_true(fails("[{'key': 'n', 'type': 'count'}, {'key': 'n', 'type': 'text'}]", "", 1));
}

static void cells_can_be_empty_and_can_hold_lists(void **state)
{
	json_auto_t *types =
		json_pack("[{ssss} {ssss} {ssss}]", "key", "size", "type", "bytes", "key", "name",
			  "type", "text", "key", "events", "type", "list");
	const struct packed_cell full[] = {{4096}, {.text = "web"}, {.text = "[{\"a\":1}]"}};
	const struct packed_cell empty[] = {PACKED_NO_NUMBER, PACKED_NO_TEXT, {0}};
	struct packed_writer writer = {0};
	g_autoptr(GByteArray) batch = g_byte_array_new();
	for (int i = 0; i < 4; i++)
		packed_put_row(&writer, batch, NULL, i % 2 ? full : empty, 3);
	auto_free(packed_reader) r = packed_reader_new(types, cursor_make(batch->data, batch->len));
	for (int i = 0; i < 4; i++) {
		const char *style;
		g_autofree char *row = json_dumps(packed_reader_next(r, &style), JSON_COMPACT);
		assert_string_equal(
			row, i % 2 ? "{\"size\":4096,\"name\":\"web\",\"events\":[{\"a\":1}]}"
				   : "{\"size\":null,\"name\":null,\"events\":[]}");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_come_back_as_cells),
		cmocka_unit_test(cells_can_be_empty_and_can_hold_lists),
		cmocka_unit_test(damage_is_noticed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Varlink's framing. */
#include "tests/unit/unit.h"

#include <errno.h>

#include "base/buffer.h"
#include "proto/varlink.h"

static void assert_sent_as(json_t *message, const char *expected)
{
	g_autoptr(GByteArray) output = g_byte_array_new();
	varlink_put(output, message);
	json_decref(message);
	assert_int_equal(output->len, strlen(expected) + 1);
	assert_string_equal((char *)output->data, expected);
}

static int take_text(const char *text, size_t n_bytes, size_t max_size)
{
	g_autoptr(GByteArray) input = g_byte_array_new();
	buffer_bytes(input, text, n_bytes);
	json_t *message = NULL;
	int r = varlink_take(input, max_size, &message);
	assert_int_equal(message != NULL, r == 1);
	json_decref(message);
	return r;
}

static void messages_have_varlinks_shape(void **state)
{
	assert_sent_as(varlink_call("a.B", NULL, false), "{\"method\":\"a.B\",\"parameters\":{}}");
	assert_sent_as(varlink_call("a.B", json_pack("{s:i}", "n", 1), true),
		       "{\"method\":\"a.B\",\"parameters\":{\"n\":1},\"more\":true}");
	assert_sent_as(varlink_reply(NULL, false), "{\"parameters\":{}}");
	assert_sent_as(varlink_reply(NULL, true), "{\"parameters\":{},\"continues\":true}");
	assert_sent_as(varlink_errorf("Failed", "no %s", "\033x\xff"),
		       "{\"error\":\"io.profd.Profiler.Failed\",\"parameters\":{\"message\":\"no "
		       "?x\uFFFD\"}}");
}

static void messages_arrive_however_the_stream_is_cut(void **state)
{
	static const char stream[] = "{\"n\":0}\0{\"n\":1}\0{\"n\":2}";
	for (size_t step = 1; step <= sizeof(stream); step++) {
		g_autoptr(GByteArray) input = g_byte_array_new();
		int n = 0;
		for (size_t at = 0; at < sizeof(stream); at += step) {
			buffer_bytes(input, stream + at, MIN(step, sizeof(stream) - at));
			for (json_t *message; varlink_take(input, 7, &message) == 1;
			     json_decref(message))
				assert_int_equal(json_integer_value(json_object_get(message, "n")),
						 n++);
		}
		assert_int_equal(n, 3);
		assert_int_equal(input->len, 0);
	}
}

static void a_long_message_is_refused_before_it_ends(void **state)
{
	assert_int_equal(take_text("{  }", 5, 4), 1);
	assert_int_equal(take_text("{   ", 4, 4), 0);
	assert_int_equal(take_text("{    ", 5, 4), -EMSGSIZE);
	assert_int_equal(take_text("{   }", 6, 4), -EMSGSIZE);
}

static void only_an_object_is_a_message(void **state)
{
	const char *const bad[] = {
		"", "[]", "1", "{", "{}{}", "{\"a\":\"\xff\"}", "{\"a\":\"\\u0000\"}"};
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_int_equal(take_text(bad[i], strlen(bad[i]) + 1, 100), -EBADMSG);
}

static void deep_nesting_is_refused(void **state)
{
	g_autofree char *open = g_strnfill(500000, '[');
	g_autofree char *close = g_strnfill(500000, ']');
	g_autofree char *text = g_strconcat("{\"a\":", open, close, "}", NULL);
	assert_int_equal(take_text(text, strlen(text) + 1, SIZE_MAX), -EBADMSG);
}

static void the_embedded_interface_is_the_file(void **state)
{
	g_autofree char *text = NULL;
	assert_true(g_file_get_contents(TESTS_DIR "/../daemon/proto/io.profd.Profiler.varlink",
					&text, NULL, NULL));
	assert_string_equal(varlink_profd_interface, text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(messages_have_varlinks_shape),
		cmocka_unit_test(messages_arrive_however_the_stream_is_cut),
		cmocka_unit_test(a_long_message_is_refused_before_it_ends),
		cmocka_unit_test(only_an_object_is_a_message),
		cmocka_unit_test(deep_nesting_is_refused),
		cmocka_unit_test(the_embedded_interface_is_the_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

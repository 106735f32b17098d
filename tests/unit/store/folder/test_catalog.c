/* The names in a target's folder, and finding slots by them. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "store/folder/catalog.h"
#include "store/folder/layout.h"
#include "tests/unit/store/example_slots.h"

static void write_slot(int dir_fd, const char *name, uint64_t number)
{
	auto_free(example) e = example_golden();
	((struct slot *)e->slots->pdata[0])->summary.number = number;
	g_autoptr(GBytes) bytes = example_encode(e);
	assert_int_equal(file_write_atomic(dir_fd, name, g_bytes_get_data(bytes, NULL),
					   g_bytes_get_size(bytes), false),
			 0);
}

static void names_are_the_contracts(void **state)
{
	g_autofree char *slot = layout_slot_name(42);
	g_autofree char *folder = layout_target_dir("web");
	assert_string_equal(slot, "slot-00042.profile");
	assert_string_equal(folder, "profile-web");
	assert_string_equal(layout_parse_target_dir(folder), "web");
	assert_null(layout_parse_target_dir("profile-"));
	assert_null(layout_parse_target_dir("profile-.."));

	struct object_id id = {{0xab, 0x01, [15] = 0xf0}}, parsed;
	g_autofree char *symbols = layout_symbols_name(&id);
	assert_string_equal(symbols, "ab0100000000000000000000000000f0.symbols");
	assert_true(layout_parse_symbols_name(symbols, &parsed));
	assert_memory_equal(&id, &parsed, sizeof(id));
	assert_false(layout_parse_symbols_name(symbols + 1, &parsed));
}

static void slots_are_in_numerical_order_and_strangers_are_left_out(void **state)
{
	struct scratch *s = *state;
	const char *const strangers[] = {"slot-7.profile", "slot-000007.profile",
					 "slot-00007.profile~", ".tmp-1-slot-00007.profile",
					 "slot-99999999999999999999.profile"};
	for (size_t i = 0; i < G_N_ELEMENTS(strangers); i++)
		write_slot(s->fd, strangers[i], 7);
	const uint64_t numbers[] = {0, 20000, 99999, 100000};
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		g_autofree char *name = layout_slot_name(numbers[i]);
		write_slot(s->fd, name, numbers[i]);
	}

	for (int pass = 0; pass < 2; pass++) {
		auto_free(catalog) c = NULL;
		assert_int_equal(catalog_open(s->fd, &c), 0);
		assert_int_equal(catalog_n_entries(c), G_N_ELEMENTS(numbers));
		for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
			auto_free(pack) p = NULL;
			assert_int_equal(catalog_entry(c, i)->last_slot, numbers[i]);
			assert_int_equal(catalog_read(c, i, &p), 0);
			assert_int_equal(pack_summary(p, 0)->number, numbers[i]);
		}
	}
}

static void a_file_that_is_not_its_slot_costs_only_itself(void **state)
{
	struct scratch *s = *state;
	write_slot(s->fd, "slot-00000.profile", 0);
	write_slot(s->fd, "slot-00001.profile", 9);
	assert_int_equal(mkfifoat(s->fd, "slot-00002.profile", 0600), 0);
	assert_int_equal(symlinkat("slot-00004.profile", s->fd, "slot-00003.profile"), 0);
	write_slot(s->fd, "slot-00004.profile", 4);

	auto_free(catalog) c = NULL;
	assert_int_equal(catalog_open(s->fd, &c), 0);
	g_autofree char *first = catalog_entry_name(c, 0);
	assert_int_equal(unlinkat(s->fd, first, 0), 0);
	const int expected[] = {-ENOENT, -EBADMSG, -EBADMSG, -ELOOP, 0};
	for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
		auto_free(pack) p = NULL;
		assert_int_equal(catalog_read(c, i, &p), expected[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_the_contracts),
		scratch_test(slots_are_in_numerical_order_and_strangers_are_left_out),
		scratch_test(a_file_that_is_not_its_slot_costs_only_itself),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

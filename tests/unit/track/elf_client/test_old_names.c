/* Symbol files from a version that knew neither folded functions nor split DWARF. */
#include <fcntl.h>
#include <sys/stat.h>

#include "store/folder/layout.h"
#include "store/symbols/symbols_writer.h"
#include "tests/unit/track/naming.h"

#define LINK_FOLDED                                                                        \
	"gcc -O2 -fno-ipa-icf -ffunction-sections -fuse-ld=gold -Wl,--icf=all,--build-id " \
	"\"$SRC/folded.c\" -o app"

/* Saves the names of "app" as that version did: each fold has one name, and nothing is missing. */
static struct object_id save_old(const struct naming *n)
{
	struct object_id id = naming_save(n, "app");
	auto_free(symbols) s = naming_load(n, &id);
	g_autofree char *name = layout_symbols_name(&id);
	assert_int_equal(unlinkat(n->symbols_fd, name, 0), 0);
	auto_close int fd = openat(n->symbols_fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	auto_free(symbols_writer) w = symbols_writer_new(fd);
	static const struct symbols_scope kept = {.name = "kept", .file = "", .call_file = ""};
	for (size_t block = 0; block < symbols_n_blocks(s); block++) {
		const struct symbols_row *rows;
		size_t n_rows;
		assert_int_equal(symbols_rows(s, block, &rows, &n_rows), 0);
		for (size_t i = 0; i < n_rows && !symbols_variant_of(rows[i].address); i++) {
			struct symbols_row row = rows[i];
			row.callee = 0;
			if (row.scope && strstr(row.scope->name, " | "))
				row.scope = &kept;
			symbols_writer_add(w, &row);
		}
	}
	struct symbols_head head = *symbols_head(s);
	head.flags &= ~(uint64_t)SYMBOLS_KNOWS_FOLDS;
	head.n_missing_units = 0;
	assert_int_equal(symbols_writer_finish(w, &head), 0);
	return id;
}

/* Saves the names of "app" again, and returns whether that has replaced the file. */
static bool is_redone(const struct naming *n, const struct object_id *id)
{
	g_autofree char *name = layout_symbols_name(id);
	auto_close int fd = openat(n->symbols_fd, name, O_RDONLY | O_CLOEXEC);
	naming_save_as(n, "app", id);
	struct stat st;
	assert_int_equal(fstat(fd, &st), 0);
	return st.st_nlink == 0;
}

static void assert_gains_folds(const struct naming *n, const struct object_id *id)
{
	assert_true(is_redone(n, id));
	assert_false(is_redone(n, id));
	auto_free(symbols) s = naming_load(n, id);
	assert_string_equal(name_at(s, "whole", "soak"), "peel | soak");
}

static void folded_functions_get_their_names_once(void **state)
{
	const char *const options[] = {"-g", ""};
	for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
		shell(LINK_FOLDED " %s; cp app whole", options[i]);
		struct object_id id = save_old(*state);
		assert_gains_folds(*state, &id);
	}
}

static void a_file_is_kept_until_its_debug_data_is_back(void **state)
{
	const char *const builds[][2] = {
		{"-g", "rm -r host-debug"},
		{"", "rm -r host-debug"},
		{"-g", "objcopy --strip-debug host-debug/.build-id/*/*"},
		{"-g", "objcopy -R .debug_line host-debug/.build-id/*/*"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		shell("rm -rf host-debug; " LINK_FOLDED " %s; cp app whole; split app debug\n"
		      "cp debug copy; place app debug host-debug",
		      builds[i][0]);
		struct object_id id = save_old(*state);
		shell("%s", builds[i][1]);
		assert_false(is_redone(*state, &id));
		shell("place app copy host-debug");
		assert_gains_folds(*state, &id);
	}
}

static void split_units_are_read_or_reported_missing(void **state)
{
	shell("build plain -g; build app -g -gsplit-dwarf; mkdir away; mv *.dwo away");
	struct object_id first = save_old(*state), second = save_old(*state);
	assert_true(is_redone(*state, &first));
	auto_free(symbols) lacking = naming_load(*state, &first);
	assert_true(symbols_info(lacking)->lacks_split_units);

	shell("mv away/* .");
	assert_true(is_redone(*state, &second));
	auto_free(symbols) whole = naming_load(*state, &second);
	assert_agrees_with_llvm(whole, "plain");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		naming_test(folded_functions_get_their_names_once),
		naming_test(a_file_is_kept_until_its_debug_data_is_back),
		naming_test(split_units_are_read_or_reported_missing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

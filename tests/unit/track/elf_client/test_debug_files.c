/* Separate debug files: which are found, which are refused, and those that arrive later. */
#include <fcntl.h>
#include <sys/inotify.h>

#include "tests/unit/track/naming.h"
#include "track/elf_client/elf_helper.h"

/* "full" keeps everything, for comparison. */
#define SPLIT "build full -g; cp full app; split app app.debug\n"
#define LINKED_WITHOUT_ID                                                       \
	"build full -g -Wl,--build-id=none; cp full app; split app app.debug\n" \
	"objcopy --add-gnu-debuglink=app.debug app\n"
/* What app.debug has in common with another file moves to "common", which is linked to as $LINK. */
#define DWZ                                \
	SPLIT "cp app.debug other.debug\n" \
	      "dwz -m common -M $LINK app.debug other.debug\n"

static void assert_found(void **state, const char *file)
{
	auto_free(symbols) s = naming_read(*state, file);
	assert_agrees_with_llvm(s, "full");
}

static void assert_not_found(void **state)
{
	auto_free(symbols) s = naming_read(*state, "app");
	assert_string_equal(name_at(s, "full", "outer"), "");
	assert_false(symbols_info(s)->has_lines);
}

static void a_build_id_leads_into_the_root_of_the_process(void **state)
{
	shell(SPLIT);
	assert_not_found(state);
	shell("place app app.debug usr/lib/debug");
	assert_found(state, "app");
}

static void a_build_id_leads_to_the_host(void **state)
{
	shell(SPLIT "objcopy --compress-debug-sections app.debug; place app app.debug host-debug");
	assert_found(state, "app");
}

static void a_debuglink_leads_to_each_place_that_gdb_knows(void **state)
{
	shell(LINKED_WITHOUT_ID "mkdir -p opt/.debug usr/lib/debug/opt; mv app app.debug opt");
	assert_found(state, "opt/app");
	shell("mv opt/app.debug opt/.debug");
	assert_found(state, "opt/app");
	shell("mv opt/.debug/app.debug usr/lib/debug/opt");
	assert_found(state, "opt/app");
}

static void a_file_with_another_build_id_is_refused(void **state)
{
	shell(SPLIT "build app.debug -g -Wl,--build-id=0x12345678\n"
		    "objcopy --add-gnu-debuglink=app.debug app\n"
		    "cp app.debug copy; place app copy usr/lib/debug");
	assert_not_found(state);
}

static void a_file_with_another_crc_is_refused(void **state)
{
	shell(LINKED_WITHOUT_ID "echo >>app.debug");
	assert_not_found(state);
}

static void a_symlink_is_followed_only_within_the_root(void **state)
{
	shell(LINKED_WITHOUT_ID "mv app.debug real; ln -s $PWD/real app.debug");
	assert_not_found(state);
	shell("ln -sf ../${PWD##*/}/real app.debug");
	assert_not_found(state);
	shell("ln -sf /real app.debug");
	assert_found(state, "app");
}

static int watch_opens(const char *file)
{
	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	assert_true(inotify_add_watch(fd, file, IN_OPEN) >= 0);
	return fd;
}

static bool was_opened(int watch_fd)
{
	char events[4096];
	return read(watch_fd, events, sizeof(events)) > 0;
}

/* Opening the FIFO for reading would wait for ever. */
static void a_fifo_a_folder_and_a_loop_lead_nowhere(void **state)
{
	shell(LINKED_WITHOUT_ID "rm app.debug; mkfifo app.debug; mkdir -p .debug/app.debug\n"
				"mkdir -p usr/lib/debug; ln -s app.debug usr/lib/debug/app.debug");
	assert_not_found(state);
}

static void another_users_private_file_is_not_read(void **state)
{
	if (geteuid() != 0)
		skip();
	struct naming *n = *state;
	n->options.run_as = &(struct credentials){65534, 65534};
	shell(LINKED_WITHOUT_ID "chown 54321 app; chmod 600 app.debug");
	assert_not_found(state);
	shell("chown 54321 app.debug");
	assert_found(state, "app");
}

static void a_dwz_file_is_found_by_its_path_or_its_build_id(void **state)
{
	shell("LINK=/shared/common\n" DWZ
	      "place app app.debug usr/lib/debug; mkdir shared; mv common shared");
	assert_found(state, "app");
	shell("place shared/common shared/common usr/lib/debug");
	assert_found(state, "app");
}

static void a_dwz_file_is_found_by_a_relative_path(void **state)
{
	shell("LINK=../../common\n" DWZ
	      "place app app.debug usr/lib/debug; mv common usr/lib/debug");
	assert_found(state, "app");
}

static void assert_improves(void **state, int n_files)
{
	const struct naming *n = *state;
	assert_int_equal(elf_job_improve(&n->options, n->symbols_fd, false), n_files);
}

static void debug_data_improves_the_names_of_an_object_that_is_gone(void **state)
{
	shell(SPLIT);
	struct object_id id = naming_save(*state, "app");
	assert_improves(state, 0);
	shell("place app app.debug host-debug; rm app");
	assert_improves(state, 1);
	assert_improves(state, 0);
	auto_free(symbols) s = naming_load(*state, &id);
	assert_agrees_with_llvm(s, "full");
	assert_string_equal(symbols_info(s)->path, "/app");
}

static void a_debug_file_that_is_still_being_copied_is_read_once_it_is_whole(void **state)
{
	shell(SPLIT "head -c 3000 app.debug >part; place app part host-debug");
	struct object_id id = naming_save(*state, "app");
	assert_improves(state, 0);
	shell("cat app.debug >$(echo host-debug/.build-id/*/*)");
	assert_improves(state, 1);
	auto_free(symbols) s = naming_load(*state, &id);
	assert_agrees_with_llvm(s, "full");
}

static void dwarf_waits_for_its_dwz_file(void **state)
{
	shell("LINK=/usr/lib/debug/.dwz/profd-test\n" DWZ "place app app.debug host-debug\n"
	      "mkdir host-debug/.dwz; cp full host-debug/.dwz/profd-test");
	struct object_id id = naming_save(*state, "app");
	auto_free(symbols) before = naming_load(*state, &id);
	assert_string_equal(name_at(before, "full", "outer"), "outer");
	assert_false(symbols_info(before)->has_lines);

	shell("mv common host-debug/.dwz/profd-test");
	assert_improves(state, 1);
	auto_free(symbols) after = naming_load(*state, &id);
	assert_agrees_with_llvm(after, "full");
}

/* Given no dwz file, libdw opens the path in the link by itself. */
static void the_worker_cannot_open_a_path_that_an_object_names(void **state)
{
	const struct naming *n = *state;
	shell("LINK=$PWD/common\n" DWZ);
	naming_save(n, "app");
	shell("cp symbols/* saved");
	auto_close int watch_fd = watch_opens("common");
	auto_close int saved_fd = open("saved", O_RDONLY | O_CLOEXEC);
	auto_close int debug_fd = open("app.debug", O_RDONLY | O_CLOEXEC);
	struct elf_helper helper = elf_helper_make(ELF_JOB_ADD_DWARF, saved_fd, 1 << 20);
	helper.debug_fd = debug_fd;
	g_autoptr(GBytes) output = NULL;
	assert_int_equal(elf_helper_read(&n->options, &helper, &output), 0);
	assert_false(was_opened(watch_fd));

	shell("eu-readelf --debug-dump=info app.debug");
	assert_true(was_opened(watch_fd));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		naming_test(a_build_id_leads_into_the_root_of_the_process),
		naming_test(a_build_id_leads_to_the_host),
		naming_test(a_debuglink_leads_to_each_place_that_gdb_knows),
		naming_test(a_file_with_another_build_id_is_refused),
		naming_test(a_file_with_another_crc_is_refused),
		naming_test(a_symlink_is_followed_only_within_the_root),
		naming_test(a_fifo_a_folder_and_a_loop_lead_nowhere),
		naming_test(another_users_private_file_is_not_read),
		naming_test(a_dwz_file_is_found_by_its_path_or_its_build_id),
		naming_test(a_dwz_file_is_found_by_a_relative_path),
		naming_test(debug_data_improves_the_names_of_an_object_that_is_gone),
		naming_test(a_debug_file_that_is_still_being_copied_is_read_once_it_is_whole),
		naming_test(dwarf_waits_for_its_dwz_file),
		naming_test(the_worker_cannot_open_a_path_that_an_object_names),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

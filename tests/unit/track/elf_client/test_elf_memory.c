#include "tests/unit/track/naming.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#include "track/elf_client/elf_helper.h"
#include "track/elf_client/elf_memory.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

static void the_shares_add_up_to_the_bound(void **state)
{
	assert_int_equal(elf_memory_total_bytes(512 * MIB), GIB);
	assert_int_equal(elf_memory_total_bytes(8 * GIB), 2 * GIB);
	assert_int_equal(elf_memory_total_bytes(1024 * GIB), 4 * GIB);
	uint64_t sum = ELF_N_SMALL_SHARES * elf_memory_share_bytes(ELF_SHARE_SMALL) +
		       elf_memory_share_bytes(ELF_SHARE_LARGE);
	uint64_t bound = elf_memory_total_bytes((uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize());
	assert_in_range(sum, bound - MIB, bound);
}

struct run {
	struct elf_options options;
	int input_fd, result;
};

static gpointer read_links(gpointer data)
{
	struct run *run = data;
	g_autoptr(GBytes) answer = NULL;
	struct elf_helper helper = elf_helper_make(ELF_JOB_LINKS, run->input_fd, MIB);
	run->result = elf_helper_read(&run->options, &helper, &answer);
	return NULL;
}

/* Cancels the run unless it ends in a time that would do for a hundred. */
static int run_briefly(void)
{
	auto_close int cancel_fd = eventfd(0, EFD_CLOEXEC);
	auto_close int input_fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct run run = {{.cancel_fd = cancel_fd}, input_fd};
	GThread *thread = g_thread_new("run", read_links, &run);
	g_usleep(G_USEC_PER_SEC / 5);
	eventfd_write(cancel_fd, 1);
	g_thread_join(thread);
	return run.result;
}

static void no_helper_runs_without_a_share(void **state)
{
	for (unsigned i = 0; i < ELF_N_SMALL_SHARES; i++)
		assert_int_equal(elf_memory_take(ELF_SHARE_SMALL, -1), 0);
	assert_int_equal(run_briefly(), -ECANCELED);

	auto_close int input_fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct run run = {{.cancel_fd = -1}, input_fd, 1};
	GThread *thread = g_thread_new("run", read_links, &run);
	for (unsigned i = 0; i < ELF_N_SMALL_SHARES; i++)
		elf_memory_give_back(ELF_SHARE_SMALL);
	g_thread_join(thread);
	assert_int_equal(run.result, 0);
}

/* libelf fails quietly when it cannot inflate a section, which would leave the names empty. */
static void a_job_that_outgrows_its_share_is_done_again_in_full(void **state)
{
	const struct naming *n = *state;
	shell("build plain -g; objcopy --dump-section .debug_str=strings plain\n"
	      "truncate -s +%" G_GUINT64_FORMAT " strings\n"
	      "objcopy --update-section .debug_str=strings plain big\n"
	      "objcopy --compress-debug-sections=zlib big app",
	      elf_memory_share_bytes(ELF_SHARE_SMALL));
	auto_free(symbols) s = naming_read(n, "app");
	assert_agrees_with_llvm(s, "plain");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_shares_add_up_to_the_bound),
		cmocka_unit_test(no_helper_runs_without_a_share),
		naming_test(a_job_that_outgrows_its_share_is_done_again_in_full),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Debug data from elfutils' own server. That listens on every interface, so these tests run in a
 * network namespace that has nothing but loopback. */
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/os/file.h"
#include "tests/unit/track/naming.h"

static const char *const urls[] = {"http://127.0.0.1:8002", NULL};
static bool has_own_network;
static GPid server;

static bool write_proc(const char *path, char *text)
{
	g_autofree char *owned = text;
	auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && file_write_all(fd, owned, strlen(owned)) == 0;
}

static bool enter_user_namespace(void)
{
	unsigned uid = geteuid(), gid = getegid();
	return unshare(CLONE_NEWUSER) == 0 &&
	       write_proc("/proc/self/setgroups", g_strdup("deny")) &&
	       write_proc("/proc/self/uid_map", g_strdup_printf("%u %u 1", uid, uid)) &&
	       write_proc("/proc/self/gid_map", g_strdup_printf("%u %u 1", gid, gid));
}

static bool enter_own_network(void)
{
	if ((geteuid() != 0 && !enter_user_namespace()) || unshare(CLONE_NEWNET) < 0)
		return false;
	auto_close int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	return ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}) == 0;
}

/* Serves the folder "served", and returns once the server has the debug data of each file in it. */
static void start_server(void)
{
	const char *argv[] = {"debuginfod", "-d", ":memory:", "-c", "1", "-F", "served", NULL};
	GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
			    G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
	assert_true(g_spawn_async(NULL, (char **)argv, NULL, flags, NULL, NULL, &server, NULL));
	shell("export DEBUGINFOD_URLS=%s DEBUGINFOD_CACHE_PATH=$PWD/cache\n"
	      "for file in served/*; do\n"
	      "  id=$(eu-readelf -n $file | sed -n 's/.*Build ID: //p')\n"
	      "  until rm -rf cache; debuginfod-find debuginfo $id 2>&1; do\n"
	      "    ((SECONDS < 60)); sleep 0.1; done\n"
	      "done",
	      urls[0]);
}

static int stop_server(void **state)
{
	if (server > 0 && kill(server, SIGKILL) == 0)
		waitpid(server, NULL, 0);
	server = 0;
	return naming_teardown(state);
}

static struct object_id save_stripped_app(struct naming *n)
{
	if (!has_own_network)
		skip();
	shell("mkdir served; build full -g; cp full app; split app served/app.debug");
	n->options.debuginfod_urls = urls;
	return naming_save(n, "app");
}

static void assert_fetches(const struct naming *n, const struct object_id *id)
{
	assert_int_equal(elf_job_improve(&n->options, n->symbols_fd, true), 1);
	auto_free(symbols) s = naming_load(n, id);
	assert_agrees_with_llvm(s, "full");
	shell("[[ $(ls -A symbols | wc -l) == 1 ]]");
}

static void only_a_configured_server_is_asked(void **state)
{
	struct naming *n = *state;
	struct object_id id = save_stripped_app(n);
	start_server();
	assert_int_equal(elf_job_improve(&n->options, n->symbols_fd, false), 0);

	n->options.debuginfod_urls = NULL;
	g_setenv("DEBUGINFOD_URLS", urls[0], TRUE);
	assert_int_equal(elf_job_improve(&n->options, n->symbols_fd, true), 0);
	g_unsetenv("DEBUGINFOD_URLS");

	n->options.debuginfod_urls = urls;
	assert_fetches(n, &id);
}

static void a_dwz_file_is_fetched_too_and_without_privilege(void **state)
{
	struct naming *n = *state;
	n->options.run_as = geteuid() == 0 ? &(struct credentials){65534, 65534} : NULL;
	struct object_id id = save_stripped_app(n);
	shell("cp served/app.debug other; dwz -m served/common -M /gone served/app.debug other");
	start_server();
	assert_fetches(n, &id);
}

static void a_server_that_is_down_costs_nothing(void **state)
{
	struct naming *n = *state;
	save_stripped_app(n);
	shell("cp -r symbols before");
	assert_int_equal(elf_job_improve(&n->options, n->symbols_fd, true), 0);
	shell("diff -r symbols before");
}

#define server_test(f) cmocka_unit_test_setup_teardown(f, naming_setup, stop_server)

int main(void)
{
	has_own_network = enter_own_network();
	g_setenv("no_proxy", "*", TRUE);
	const struct CMUnitTest tests[] = {
		server_test(only_a_configured_server_is_asked),
		server_test(a_dwz_file_is_fetched_too_and_without_privilege),
		server_test(a_server_that_is_down_costs_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

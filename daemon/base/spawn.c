#include "base/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

#include "base/cleanup.h"
#include "base/sandbox.h"

char *spawn_path(const char *program)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ? self : "");
	g_autofree char *beside = g_build_filename(folder, program, NULL);
	if (access(beside, X_OK) == 0)
		return g_steal_pointer(&beside);
	return g_build_filename(folder, PROFD_HELPERS_FROM_BIN, program, NULL);
}

static void arrange_descriptors(posix_spawn_file_actions_t *actions, const int fds[], int n_fds)
{
	/* Everything moves above the numbers in use first, so that no copy overwrites a source. */
	int spare = n_fds;
	for (int i = 0; i < n_fds; i++)
		spare = MAX(spare, fds[i] + 1);
	for (int i = 0; i < n_fds; i++)
		if (fds[i] >= 0)
			posix_spawn_file_actions_adddup2(actions, fds[i], spare + i);
	for (int i = 0; i < n_fds; i++)
		if (fds[i] >= 0)
			posix_spawn_file_actions_adddup2(actions, spare + i, i);
		else
			posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
	posix_spawn_file_actions_addclosefrom_np(actions, n_fds);
}

int spawn_program(const char *const argv[], const int fds[], size_t n_fds,
		  const struct credentials *run_as, pid_t *ret)
{
	g_autofree char *path = spawn_path(argv[0]);
	g_auto(GStrv) env = g_environ_unsetenv(g_get_environ(), SANDBOX_RUN_AS);
	if (run_as) {
		g_autofree char *ids = g_strdup_printf("%u:%u", run_as->uid, run_as->gid);
		env = g_environ_setenv(env, SANDBOX_RUN_AS, ids, TRUE);
	}

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	arrange_descriptors(&actions, fds, (int)n_fds);

	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_t attr;
	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, &none);
	posix_spawnattr_setsigdefault(&attr, &all);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

	int r = posix_spawn(ret, path, &actions, &attr, (char *const *)argv, env);
	posix_spawnattr_destroy(&attr);
	posix_spawn_file_actions_destroy(&actions);
	return -r;
}

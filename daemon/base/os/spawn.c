#include "base/os/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>

#include "base/cleanup.h"
#include "base/os/sandbox.h"

char *spawn_path(const char *program)
{
	if (strchr(program, '/'))
		return g_strdup(program);
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ? self : "");
	g_autofree char *beside = g_build_filename(folder, program, NULL);
	if (access(beside, X_OK) == 0)
		return g_steal_pointer(&beside);
	return g_build_filename(folder, PROFD_HELPERS_FROM_BIN, program, NULL);
}

static bool is_among(int fd, const int fds[], int n_fds)
{
	for (int i = 0; i < n_fds; i++)
		if (fds[i] == fd)
			return true;
	return false;
}

/* Adds the actions that make fds[i] the child's descriptor i. Returns 0 or a positive errno, as
 * posix_spawn() does. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, const int fds[], int n_fds)
{
	/* Each descriptor is first copied to a spare number that is neither a source nor a
	 * destination, so that no dup2() overwrites a source. The spares are the lowest such
	 * numbers, because a number beyond the limit on open files is refused. */
	g_autofree int *spares = g_new(int, n_fds);
	int r = 0;
	for (int i = 0, spare = n_fds; i < n_fds && r == 0; i++) {
		while (is_among(spare, fds, n_fds))
			spare++;
		spares[i] = spare++;
		r = fds[i] >= 0 ? posix_spawn_file_actions_adddup2(actions, fds[i], spares[i]) : 0;
	}
	for (int i = 0; i < n_fds && r == 0; i++)
		r = fds[i] >= 0
			    ? posix_spawn_file_actions_adddup2(actions, spares[i], i)
			    : posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
	return r ?: posix_spawn_file_actions_addclosefrom_np(actions, n_fds);
}

int spawn_program(const char *const argv[], const int fds[], size_t n_fds,
		  const struct credentials *run_as, pid_t *ret)
{
	return spawn_program_with(NULL, argv, fds, n_fds, run_as, ret);
}

int spawn_program_with(const char *variable, const char *const argv[], const int fds[],
		       size_t n_fds, const struct credentials *run_as, pid_t *ret)
{
	g_autofree char *path = spawn_path(argv[0]);
	g_auto(GStrv) env = g_environ_unsetenv(g_get_environ(), SANDBOX_RUN_AS);
	if (variable) {
		g_auto(GStrv) parts = g_strsplit(variable, "=", 2);
		env = g_environ_setenv(env, parts[0], parts[1], TRUE);
	}
	if (run_as) {
		g_autofree char *ids = g_strdup_printf("%u:%u", run_as->uid, run_as->gid);
		env = g_environ_setenv(env, SANDBOX_RUN_AS, ids, TRUE);
	}

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	int r = arrange_descriptors(&actions, fds, (int)n_fds);

	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_t attr;
	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, &none);
	posix_spawnattr_setsigdefault(&attr, &all);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

	if (r == 0)
		r = posix_spawn(ret, path, &actions, &attr, (char *const *)argv, env);
	posix_spawnattr_destroy(&attr);
	posix_spawn_file_actions_destroy(&actions);
	return -r;
}

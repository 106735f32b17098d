/* Starts profd's own programs, which lie beside the running one or in the helper folder. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct credentials {
	uid_t uid;
	gid_t gid;
};

/* The path of one of our programs; a name with a slash is one already. The caller g_free()s it. */
char *spawn_path(const char *program);

/* Starts argv[0] with fds[i] as its descriptor i and no others. An entry of -1 stands for
 * /dev/null. If run_as is given, the program's sandbox_drop_privileges() changes to it. The caller
 * reaps the child. Any thread may call this. */
int spawn_program(const char *const argv[], const int fds[], size_t n_fds,
		  const struct credentials *run_as, pid_t *ret);
/* The same, with "NAME=VALUE" added to its environment. */
int spawn_program_with(const char *variable, const char *const argv[], const int fds[],
		       size_t n_fds, const struct credentials *run_as, pid_t *ret);

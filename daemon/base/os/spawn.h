/* Starts profd's own programs, which are installed next to the running one or in the helper
 * folder. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct credentials {
	uid_t uid;
	gid_t gid;
};

/* Returns the path of one of our programs. A name with a slash is taken to be a path already. The
 * caller g_free()s the result. */
char *spawn_path(const char *program);

/* Starts argv[0] with fds[i] as its descriptor i, and no other descriptors. An entry of -1 stands
 * for /dev/null. If run_as is given, the program switches to that user when it calls
 * sandbox_drop_privileges(). The caller reaps the child. Any thread may call this. */
int spawn_program(const char *const argv[], const int fds[], size_t n_fds,
		  const struct credentials *run_as, pid_t *ret);
/* Like spawn_program(), but adds `variable`, given as "NAME=VALUE", to the environment. */
int spawn_program_with(const char *variable, const char *const argv[], const int fds[],
		       size_t n_fds, const struct credentials *run_as, pid_t *ret);

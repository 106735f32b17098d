/* Drops privileges and lowers resource limits. A helper program does this before it reads its
 * input. */
#pragma once

#include <sys/resource.h>

/* The environment variable in which spawn_program() passes the "UID:GID" that the helper is to run
 * as. */
#define SANDBOX_RUN_AS "PROFD_RUN_AS"

/* Switches to the user in SANDBOX_RUN_AS if that is set, gives up the means to regain privilege,
 * and arranges to be killed when the thread that started this program ends. */
int sandbox_drop_privileges(void);
/* Sets both the soft and the hard limit of a resource to `value`, or to the current soft limit if
 * that is lower. */
int sandbox_limit(int resource, rlim_t value);

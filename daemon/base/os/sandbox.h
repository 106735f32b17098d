/* What a helper program does before it looks at its input. */
#pragma once

#include <sys/resource.h>

/* The variable, "UID:GID", in which spawn_program() says who the helper is to become. */
#define SANDBOX_RUN_AS "PROFD_RUN_AS"

/* Changes to that user if one is named, gives up the means to regain privilege, and arranges to be
 * killed when the thread that started this program ends. */
int sandbox_drop_privileges(void);
/* Lowers one of setrlimit()'s limits for good, unless it is lower already. */
int sandbox_limit(int resource, rlim_t value);

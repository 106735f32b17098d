/* Switches profd-fleet to an unprivileged user. Nothing that uses the network runs as root, even if
 * root starts it. */
#pragma once

#include "base/os/spawn.h"

/* profd-query's path once account_enter() has been called. */
#define ACCOUNT_QUERY_PROGRAM "./profd-query"

/* Returns the ids of the user profd-fleet or, if that does not exist, of nobody. */
struct credentials account_find(void);

/* If the process is root, switches to `as`; any other user stays the same. Also changes the working
 * directory to the folder of profd-query. */
int account_enter(struct credentials as, char **ret_error);

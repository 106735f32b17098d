/* Nothing that speaks to the network runs as root, even if root starts it. */
#pragma once

#include "base/os/spawn.h"

/* profd-query's path once account_enter() has been called. */
#define ACCOUNT_QUERY_PROGRAM "./profd-query"

/* The user profd-fleet, or else nobody. */
struct credentials account_find(void);

/* Root changes to `as`; anyone else stays who they are. The working folder changes. */
int account_enter(struct credentials as, char **ret_error);

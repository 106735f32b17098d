/* What another user may do with a file. The kernel answers that only for the caller, and only root
 * can become somebody else, so the modes and POSIX ACLs along the path are weighed here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cleanup.h"

/* As a user, somebody who owns nothing and is in no group. As a group, none. */
#define RIGHTS_NO_ID ((uid_t)UINT32_MAX)

struct rights;

/* The user is in the group `gid`, and in those that the user database lists. This may block. */
struct rights *rights_new(uid_t uid, gid_t gid);
void rights_free(struct rights *r);
DEFINE_AUTO_FREE(rights)

/* Returns an O_PATH descriptor if the user may search every folder on the file's real path, and has
 * the access `wanted` (R_OK or W_OK) to the file. -EPERM if the user may not; -EACCES if the caller
 * may not. */
int rights_find(const struct rights *r, const char *path, int wanted);

/* The user's name, or else the number. The caller g_free()s it. */
char *rights_user_name(uid_t uid);

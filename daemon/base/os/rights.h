/* Checks whether another user may access a file. The kernel answers that only for the caller, and
 * only root can switch users, so this module evaluates the modes and POSIX ACLs along the path. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cleanup.h"

/* As a uid, this stands for a user who owns nothing and is in no group. As a gid, it means no
 * group. */
#define RIGHTS_NO_ID ((uid_t)UINT32_MAX)

struct rights;

/* Describes a user who is in the group `gid` and in the groups that the user database lists for
 * `uid`. The lookup may block. */
struct rights *rights_new(uid_t uid, gid_t gid);
/* Describes a user in a container. The host's user database says nothing of its groups, and root
 * there may lack the capabilities that override a file's mode. */
struct rights *rights_new_confined(uid_t uid, gid_t gid);
void rights_free(struct rights *r);
DEFINE_AUTO_FREE(rights)

/* Returns an O_PATH descriptor if the user may search every folder on the file's real path, and has
 * the access `wanted` (R_OK or W_OK) to the file. Returns -EPERM if that user lacks access, and
 * -EACCES if the calling process does. */
int rights_find(const struct rights *r, const char *path, int wanted);
/* Like rights_find(), for a process with that root. Neither ".." nor a symlink leads outside. */
int rights_find_in_root(const struct rights *r, int root_fd, const char *path, int wanted);

/* Returns the user's name, or the uid as text if there is none. The caller g_free()s it. */
char *rights_user_name(uid_t uid);

/* The user at the other end of a TCP connection within this host. */
#pragma once

#include <sys/types.h>

/* `fd` is an accepted connection. -ENOENT if its other end is not a socket that a process of this
 * host has open. */
int peer_find_user(int fd, uid_t *ret);

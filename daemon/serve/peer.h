/* Finds the user at the other end of a TCP connection within this host. */
#pragma once

#include <sys/types.h>

/* `fd` is an accepted connection. Returns -ENOENT if its other end is not a socket that a process
 * on this host has open. */
int peer_find_user(int fd, uid_t *ret);

/* The HTTP server: checks each request, and hands it to its route. A connection has a thread of its
 * own, since a profile is mostly waiting. */
#pragma once

#include "serve/access.h"
#include "serve/upstream.h"

struct server {
	struct access access;
	struct upstream upstream;
};

/* Takes over the listening socket, and serves until the process ends. */
int server_start(struct server *s, int listen_fd, char **ret_error);

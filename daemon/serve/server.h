/* The HTTP server, which checks each request and hands it to its route. Each connection has its own
 * thread, since a request for a profile spends most of its time waiting. */
#pragma once

#include "serve/access.h"
#include "serve/upstream.h"

struct server {
	struct access access;
	struct upstream upstream;
};

/* Takes ownership of the listening socket and starts threads that serve until the process ends. */
int server_start(struct server *s, int listen_fd, char **ret_error);

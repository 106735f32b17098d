/* What answers a path. Each runs on its connection's own thread, and may block. */
#pragma once

#include "serve/upstream.h"

struct request {
	struct upstream *upstream;
	GHashTable *parameters; /* Those of the URL. Where one is repeated, the first counts. */
	int client_fd;          /* Only to notice that the client has gone. */
};

/* Fills `body`, or fails as base/failure.h says; server.c turns the errno into a status. */
typedef int route_function(const struct request *request, GString *body, char **ret_error);

route_function route_metrics, route_profile;

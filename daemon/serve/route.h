/* The handlers of the HTTP paths. Each runs on its connection's own thread, and may block. */
#pragma once

#include "serve/upstream.h"

struct request {
	struct upstream *upstream;
	/* The URL's query parameters. If one is repeated, the first value counts. */
	GHashTable *parameters;
	int client_fd; /* Used only to notice that the client has hung up. */
};

/* Fills `body`, or fails as base/failure.h says. server.c turns the errno into an HTTP status. */
typedef int route_function(const struct request *request, GString *body, char **ret_error);

route_function route_metrics, route_profile;

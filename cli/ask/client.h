/* One Varlink call and its replies: to profd, or to a profd-query of our own for --dir. It fails as
 * proto/exchange.h says. A terminal is told of a long wait, and a signal ends it. */
#pragma once

#include <jansson.h>

#include "base/cleanup.h"
#include "cli/args/arguments.h"

struct client;

/* From --socket, else PROFD_SOCKET, else the default. */
const char *client_socket(const struct arguments *a);

/* Calls a method by its short name, and waits for its one reply. `parameters` is taken over. */
int client_call(const char *socket, const char *method, json_t *parameters, json_t **ret,
		char **ret_error);

/* Starts a call that has several replies. */
int client_start(const char *socket, const char *method, json_t *parameters, struct client **ret,
		 char **ret_error);
/* Starts a Query. It goes to the socket unless it is for the fleet, or `dirs`, which ends with
 * NULL, has any. */
int client_query(const char *socket, char *const dirs[], json_t *parameters, struct client **ret,
		 char **ret_error);
/* Gives the next reply's parameters. Returns 1 if more replies follow, and 0 for the last. */
int client_receive(struct client *c, json_t **ret, char **ret_error);
/* Cancels the call if it is not finished. */
void client_free(struct client *c);
DEFINE_AUTO_FREE(client)

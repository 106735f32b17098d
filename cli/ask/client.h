/* Makes one RPC and reads its replies. The other end is profd, or a child process of ours:
 * profd-query for --dir, and profd-fleet for --fleet. Failures are as in proto/exchange.h. A long
 * wait shows a progress line on a terminal, and a signal ends the wait. */
#pragma once

#include <jansson.h>

#include "base/cleanup.h"
#include "cli/args/arguments.h"

struct client;

/* Returns the socket's path: from --socket, else PROFD_SOCKET, else the default. */
const char *client_socket(const struct arguments *a);

/* Calls a method by its short name, and waits for its one reply. Takes ownership of
 * `parameters`. */
int client_call(const char *socket, const char *method, json_t *parameters, json_t **ret,
		char **ret_error);

/* Starts an RPC that has several replies. The caller keeps ownership of `parameters`. */
int client_start(const char *socket, const char *method, json_t *parameters, struct client **ret,
		 char **ret_error);
/* Starts a Query. It goes to a child process if it is for the fleet or if the NULL-terminated
 * `dirs` is not empty, and otherwise to the socket. */
int client_query(const char *socket, char *const dirs[], json_t *parameters, struct client **ret,
		 char **ret_error);

/* A root, a target's folder or a saved file, with the name that messages give it. */
struct place {
	const char *name;
	int fd;
};

/* Returns an empty array of struct place, which closes their descriptors. */
GArray *client_places_new(void);
/* Opens a place and appends it. `is_dir_option` says that the path came from --dir. */
int client_places_open(GArray *places, const char *path, bool is_dir_option, char **ret_error);
/* Starts a Query in a child process, which reads those places. */
int client_query_places(const GArray *places, json_t *parameters, struct client **ret,
			char **ret_error);

/* Puts the next reply's parameters in *ret. Returns 1 if more replies follow, and 0 for the
 * last. */
int client_receive(struct client *c, json_t **ret, char **ret_error);
/* Cancels the RPC if it is not finished. */
void client_free(struct client *c);
DEFINE_AUTO_FREE(client)

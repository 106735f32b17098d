/* Decides which HTTP clients are answered. A struct access does not change once the server runs, so
 * any thread may use it.
 *
 * Listening only on loopback is not enough, for two reasons. First, every user of the host can
 * connect there. So a client must send a token or, if none is configured, belong to a user who may
 * use profd's socket. Second, a web page can make its own name resolve to 127.0.0.1 (DNS rebinding)
 * and then read our answers with the rights of the browser's user. Its requests still carry that
 * name in the Host header, so unknown names are refused. */
#pragma once

#include <glib.h>

#include "serve/address.h"

#define ACCESS_CREDENTIAL "serve-token"

struct access {
	GPtrArray *hosts; /* Names and addresses that a request may have in Host. */
	char *token_hash; /* NULL if no token is needed. The token itself is not kept. */
};

/* Adds a name or address that is accepted in Host. Any port in `text` is ignored. */
int access_allow_host(struct access *a, const char *text);
/* Reads the token from `path`. If `path` is NULL, reads the systemd credential ACCESS_CREDENTIAL if
 * it exists. */
int access_read_token(struct access *a, const char *path, char **ret_error);

/* Returns whether a Host header names this machine. `local` is the address that the client
 * connected to. */
bool access_knows_host(const struct access *a, const char *header, const union address *local);
/* Returns whether the client's token is the right one. Call it only if a token is configured.
 * `token` is NULL if the client sent none. */
bool access_admits(const struct access *a, const char *token);
/* The check that applies if no token is configured: the user at the other end of `client_fd` must
 * be allowed to use profd's socket. Returns -EPERM if not, and -ENOTCONN if the socket does not
 * exist. */
int access_check_user(int client_fd, const char *socket, char **ret_error);

/* Who is answered. It does not change once the server runs, so any thread may ask.
 *
 * Listening on loopback is not enough. Every user of the host can connect there. And a web page can
 * have its own name resolve to 127.0.0.1 and then read our answers with the rights of the browser's
 * user; its requests still carry that name in Host. */
#pragma once

#include <glib.h>

#include "serve/address.h"

#define ACCESS_CREDENTIAL "serve-token"

struct access {
	GPtrArray *hosts; /* Names and addresses that a request may have in Host. */
	char *token_hash; /* NULL if no token is needed. The token itself is not kept. */
};

/* Any port in `text` is ignored. */
int access_allow_host(struct access *a, const char *text);
/* Reads the token from `path`, or with NULL from systemd's credential, if there is one. */
int access_read_token(struct access *a, const char *path, char **ret_error);

/* Whether a Host header names this machine, which the client reached at `local`. */
bool access_knows_host(const struct access *a, const char *header, const union address *local);
/* Where a token is needed. `token` is NULL if the client sent none. */
bool access_admits(const struct access *a, const char *token);
/* Where none is: the user at the other end of `client_fd` must be one who may use profd's socket.
 * Fails with EPERM if not, and with ENOTCONN while there is no socket. */
int access_check_user(int client_fd, const char *socket, char **ret_error);

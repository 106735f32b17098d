/* The client's side of one RPC to profd: it sends the request and reads the replies. The functions
 * block, and keep no global state.
 *
 * Failures follow base/failure.h. Callers can rely on two codes: -ENOTCONN if the daemon is not
 * running or hung up, and -ENODATA if the target or the slots do not exist. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/cleanup.h"

struct exchange {
	int fd;
	GByteArray *input;
	const char *method; /* The short name, without the interface. */
};

/* Returns the socket path in $PROFD_SOCKET, or `otherwise` if that is unset or empty. */
const char *exchange_socket(const char *otherwise);

/* Calls a method that has one reply, and waits for the reply. Takes ownership of `parameters`. */
int exchange_call(const char *socket, const char *method, json_t *parameters, int timeout_ms,
		  json_t **ret, char **ret_error);

/* Connects and sends a request. `more` allows several replies. `parameters` may be NULL, and the
 * caller keeps ownership of it. */
int exchange_start(const char *socket, const char *method, json_t *parameters, bool more,
		   struct exchange **ret, char **ret_error);
/* Makes an exchange that reads replies from `fd`, for a request that was delivered in another way.
 * Takes ownership of `fd`. */
struct exchange *exchange_new(int fd, const char *method);
/* Returns the encoded request, including its final NUL. */
GByteArray *exchange_encode(const char *method, json_t *parameters, bool more);

/* Puts the next reply's parameters in *ret. Returns 1 if more replies follow, and 0 for the last.
 * Returns -ETIMEDOUT if nothing arrives for timeout_ms, and -EINTR on a signal; after either it may
 * be called again. */
int exchange_receive(struct exchange *x, int timeout_ms, json_t **ret, char **ret_error);

/* Closes the connection, which cancels the RPC if it is not finished. */
void exchange_free(struct exchange *x);
DEFINE_AUTO_FREE(exchange)

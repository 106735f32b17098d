/* A client's side of one call to profd, with its replies. It blocks, and keeps no global state.
 *
 * Failures are as in base/failure.h. Two are told apart: -ENOTCONN if no daemon is there or it went
 * away, and -ENODATA if the target or the slots are not there. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/cleanup.h"

struct exchange {
	int fd;
	GByteArray *input;
	const char *method; /* Its short name. */
};

/* From PROFD_SOCKET, or else `otherwise`. */
const char *exchange_socket(const char *otherwise);

/* Calls a method that has one reply, and waits for it. `parameters` is taken over. */
int exchange_call(const char *socket, const char *method, json_t *parameters, int timeout_ms,
		  json_t **ret, char **ret_error);

/* Sends a call. `parameters` may be NULL, and stays the caller's. */
int exchange_start(const char *socket, const char *method, json_t *parameters, bool more,
		   struct exchange **ret, char **ret_error);
/* For a call that was delivered in another way. Takes over `fd`. */
struct exchange *exchange_new(int fd, const char *method);
/* The bytes of a call, with their NUL. */
GByteArray *exchange_encode(const char *method, json_t *parameters, bool more);

/* Gives the next reply's parameters. Returns 1 if more replies follow, and 0 for the last. After
 * -ETIMEDOUT, for so long a silence, or -EINTR, for a signal, it may be called again. */
int exchange_receive(struct exchange *x, int timeout_ms, json_t **ret, char **ret_error);

/* Cancels the call if it is not finished. */
void exchange_free(struct exchange *x);
DEFINE_AUTO_FREE(exchange)

/* Varlink connections. Each has one call under way at a time, so replies come in order, and a
 * client that does not read its replies holds up only itself. */
#pragma once

#include <sys/types.h>

#include "proto/varlink.h"
#include "service/loop/alarm.h"

#define SERVER_MAX_REQUEST_BYTES (64 << 10)
#define SERVER_MAX_CONNECTIONS_PER_USER 64
/* Of users other than root, who can therefore always get in. */
#define SERVER_MAX_CONNECTIONS 256

struct rpc {
	json_t *message; /* Parsed, it is many times its size: one that is kept for long is emptied.
			  */
	const char *method;
	json_t *parameters; /* An object, or NULL. */
	bool oneway;
	uid_t uid;
	int fd; /* The connection, which blocks. A helper may write replies to it. */
	/* If set, it is called when the client has gone. The call has to be ended all the same. */
	done_fn *on_hangup;
	void *context;
};

/* It ends the call, now or later. */
typedef void server_fn(void *context, struct rpc *rpc);

/* Ends the call, and takes over the reply; NULL if a helper has sent that. */
void rpc_end(struct rpc *rpc, json_t *reply);

/* Takes over the parameters of a reply that is not the last. It is sent if the call has `more`. */
void rpc_continue(struct rpc *rpc, json_t *parameters);

struct server;

struct server *server_new(sd_event *event, server_fn *dispatch, void *context);
/* Every call has ended. */
void server_free(struct server *s);

/* The descriptor is borrowed, and does not block. */
int server_listen(struct server *s, int fd);
/* Starts no more calls. Clients that connect from now on wait for the next daemon. */
void server_stop(struct server *s);
bool server_is_idle(const struct server *s);

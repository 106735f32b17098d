/* Serves the Varlink connections on the daemon's socket. A connection has one RPC in progress at a
 * time, and its next request is not started until the previous reply has been sent. So replies come
 * in order, and a client that does not read its replies holds up only itself. */
#pragma once

#include <sys/types.h>

#include "proto/varlink.h"
#include "service/loop/alarm.h"

#define SERVER_MAX_REQUEST_BYTES (64 << 10)
#define SERVER_MAX_CONNECTIONS_PER_USER 64
/* The limit for all users other than root together. Root has a separate limit of the same size, so
 * other users cannot lock it out. */
#define SERVER_MAX_CONNECTIONS 256

struct rpc {
	/* The request. Parsed JSON takes many times the size of its text, so a handler that keeps
	 * the RPC for long should empty this object. */
	json_t *message;
	const char *method;
	json_t *parameters; /* An object, or NULL. */
	bool oneway;
	uid_t uid;
	int fd; /* The connection, in blocking mode. A helper may write replies to it. */
	/* If set, this is called when the client has disconnected. The RPC must still be ended. */
	done_fn *on_hangup;
	void *context;
};

/* Handles an RPC. It must call rpc_end(), now or later. */
typedef void server_fn(void *context, struct rpc *rpc);

/* Ends the RPC, and takes ownership of `reply`. Pass NULL if a helper has sent the reply. */
void rpc_end(struct rpc *rpc, json_t *reply);

/* Sends a reply that is not the last, if the request has `more` set. Takes ownership of
 * `parameters`. */
void rpc_continue(struct rpc *rpc, json_t *parameters);

struct server;

struct server *server_new(sd_event *event, server_fn *dispatch, void *context);
/* Every RPC must have ended. */
void server_free(struct server *s);

/* Accepts clients on `fd`, which is borrowed and must be non-blocking. */
int server_listen(struct server *s, int fd);
/* Stops accepting clients and starting RPCs. Clients that connect from now on wait for the next
 * daemon. */
void server_stop(struct server *s);
bool server_is_idle(const struct server *s);

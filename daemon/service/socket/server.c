#include "service/socket/server.h"

#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"

#define READ_BYTES 16384
#define ACCEPT_AGAIN_NS (100 * NSEC_PER_MSEC)

struct connection {
	struct rpc rpc; /* Its message is NULL between RPCs. */
	struct server *server;
	GList link;
	sd_event_source *source, *turn;
	GByteArray *input, *output;
	bool input_ended, gone;
};

struct server {
	sd_event *event;
	server_fn *dispatch;
	void *context;
	GPtrArray *listeners;
	GQueue connections;
	struct alarm rest;
	bool is_starved, stopped;
};

static void connection_free(struct connection *c)
{
	g_queue_unlink(&c->server->connections, &c->link);
	sd_event_source_disable_unref(c->source);
	sd_event_source_disable_unref(c->turn);
	close_fd(&c->rpc.fd);
	g_byte_array_unref(c->input);
	g_byte_array_unref(c->output);
	g_free(c);
}

static void send_output(struct connection *c)
{
	ssize_t n = c->output->len ? send(c->rpc.fd, c->output->data, c->output->len,
					  MSG_DONTWAIT | MSG_NOSIGNAL)
				   : 0;
	if (n >= 0 || errno != EAGAIN)
		g_byte_array_remove_range(c->output, 0, n < 0 ? c->output->len : (guint)n);
}

static void receive_input(struct connection *c)
{
	uint8_t bytes[READ_BYTES];
	ssize_t n = recv(c->rpc.fd, bytes, sizeof(bytes), MSG_DONTWAIT);
	if (n > 0)
		g_byte_array_append(c->input, bytes, n);
	else if (n == 0 || errno != EAGAIN)
		c->input_ended = true;
}

/* Queues an error reply and stops reading, since the input that follows cannot be trusted to start
 * at a message. */
static void refuse(struct connection *c, json_t *error)
{
	varlink_put(c->output, error);
	json_decref(error);
	g_byte_array_set_size(c->input, 0);
	c->input_ended = true;
}

/* Dispatches the next request in the input, or refuses it if it is malformed. Returns false if no
 * whole request has arrived. */
static bool start_rpc(struct connection *c)
{
	json_t *message;
	int r = varlink_take(c->input, SERVER_MAX_REQUEST_BYTES, &message);
	if (r == -EMSGSIZE)
		refuse(c, varlink_errorf("Failed", "A request can have at most %d KiB.",
					 SERVER_MAX_REQUEST_BYTES >> 10));
	else if (r < 0)
		refuse(c, varlink_errorf("Failed", "A request is a JSON object and a NUL byte."));
	if (r <= 0)
		return r < 0;
	c->rpc.message = message;
	c->rpc.method = json_string_value(json_object_get(message, "method"));
	c->rpc.parameters = json_object_get(message, "parameters");
	c->rpc.oneway = json_is_true(json_object_get(message, "oneway"));
	c->server->dispatch(c->server->context, &c->rpc);
	return true;
}

static void wait_for(struct connection *c, uint32_t events)
{
	sd_event_source_set_io_events(c->source, events);
	/* epoll reports a hang-up whichever events are requested, so the source is disabled once
	 * the hang-up has been handled. */
	bool is_told = c->gone && !events && !c->rpc.on_hangup;
	sd_event_source_set_enabled(c->source, is_told ? SD_EVENT_OFF : SD_EVENT_ON);
}

/* Advances the connection by one step. It starts at most one RPC, so that a client with many
 * requests cannot monopolize the event loop. */
static void serve(struct connection *c)
{
	send_output(c);
	if (!c->rpc.message && !c->output->len && !c->server->stopped && start_rpc(c)) {
		wait_for(c, 0);
		if (!c->rpc.message)
			sd_event_source_set_enabled(c->turn, SD_EVENT_ONESHOT);
	} else if (c->rpc.message || c->output->len) {
		wait_for(c, c->output->len ? EPOLLOUT : 0);
	} else if (c->input_ended || c->server->stopped) {
		connection_free(c);
	} else {
		wait_for(c, EPOLLIN);
	}
}

static int on_turn(sd_event_source *source, void *connection)
{
	serve(connection);
	return 0;
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *connection)
{
	struct connection *c = connection;
	uint32_t wanted = 0;
	sd_event_source_get_io_events(source, &wanted);
	c->gone |= (events & (EPOLLHUP | EPOLLERR)) != 0;
	if (wanted & EPOLLIN)
		receive_input(c);
	done_fn *on_hangup = c->gone ? c->rpc.on_hangup : NULL;
	if (on_hangup) {
		c->rpc.on_hangup = NULL;
		on_hangup(c->rpc.context);
	}
	serve(c);
	return 0;
}

void rpc_end(struct rpc *rpc, json_t *reply)
{
	struct connection *c = (struct connection *)rpc;
	if (reply && !rpc->oneway)
		varlink_put(c->output, reply);
	json_decref(reply);
	json_decref(rpc->message);
	*rpc = (struct rpc){.uid = rpc->uid, .fd = rpc->fd};
	send_output(c);
	sd_event_source_set_enabled(c->turn, SD_EVENT_ONESHOT);
}

void rpc_continue(struct rpc *rpc, json_t *parameters)
{
	struct connection *c = (struct connection *)rpc;
	json_auto_t *reply = varlink_reply(parameters, true);
	if (json_is_true(json_object_get(rpc->message, "more")) && !rpc->oneway)
		varlink_put(c->output, reply);
	sd_event_source_set_enabled(c->turn, SD_EVENT_ONESHOT);
}

static bool has_room(const struct server *s, uid_t uid)
{
	unsigned n_same = 0, n_users = 0;
	for (const GList *link = s->connections.head; link; link = link->next) {
		const struct rpc *rpc = link->data;
		n_same += rpc->uid == uid;
		n_users += rpc->uid != 0;
	}
	if (uid == 0)
		return n_same < SERVER_MAX_CONNECTIONS;
	return n_same < SERVER_MAX_CONNECTIONS_PER_USER && n_users < SERVER_MAX_CONNECTIONS;
}

static void set_listening(struct server *s, int enabled)
{
	for (guint i = 0; i < s->listeners->len; i++)
		sd_event_source_set_enabled(s->listeners->pdata[i], enabled);
}

static void on_backoff_end(void *server)
{
	set_listening(server, SD_EVENT_ON);
}

/* If there is no descriptor or memory for a client, it stays in the listen queue and the socket
 * stays readable. Listening is then paused for a moment, or the event loop would spin. */
static int accept_client(struct server *s, int listen_fd)
{
	int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC);
	bool is_starved = fd < 0 && errno != EAGAIN && errno != ECONNABORTED;
	if (is_starved && !s->is_starved)
		log_warning("Clients have to wait: %s.%s", g_strerror(errno),
			    errno == EMFILE ? " Raise profd's limit, LimitNOFILE= in its unit."
					    : "");
	s->is_starved = is_starved;
	if (is_starved) {
		set_listening(s, SD_EVENT_OFF);
		alarm_set_in(&s->rest, ACCEPT_AGAIN_NS);
	}
	return fd;
}

static int on_client(sd_event_source *source, int listen_fd, uint32_t events, void *server)
{
	struct server *s = server;
	auto_close int fd = accept_client(s, listen_fd);
	struct ucred peer;
	if (fd < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0)
		return 0;

	bool fits = has_room(s, peer.uid);
	struct connection *c = g_new(struct connection, 1);
	*c = (struct connection){
		.rpc = {.uid = peer.uid, .fd = g_steal_fd(&fd)},
		.server = s,
		.link.data = c,
		.input = g_byte_array_new(),
		.output = g_byte_array_new(),
	};
	g_queue_push_tail_link(&s->connections, &c->link);
	if (!fits) {
		refuse(c, varlink_errorf("Failed", "profd has too many connections; try again."));
		send_output(c);
	}
	if (!fits || sd_event_add_io(s->event, &c->source, c->rpc.fd, EPOLLIN, on_io, c) < 0 ||
	    sd_event_add_defer(s->event, &c->turn, on_turn, c) < 0) {
		connection_free(c);
		return 0;
	}
	/* Slots and samples come first. */
	sd_event_source_set_priority(c->source, SD_EVENT_PRIORITY_IDLE);
	sd_event_source_set_priority(c->turn, SD_EVENT_PRIORITY_IDLE);
	return 0;
}

int server_listen(struct server *s, int fd)
{
	sd_event_source *source;
	int r = sd_event_add_io(s->event, &source, fd, EPOLLIN, on_client, s);
	if (r < 0)
		return r;
	g_ptr_array_add(s->listeners, source);
	return sd_event_source_set_priority(source, SD_EVENT_PRIORITY_IDLE);
}

static void drop_source(gpointer source)
{
	sd_event_source_disable_unref(source);
}

struct server *server_new(sd_event *event, server_fn *dispatch, void *context)
{
	struct server *s = g_new(struct server, 1);
	*s = (struct server){event, dispatch, context, g_ptr_array_new_with_free_func(drop_source),
			     .rest = {event, on_backoff_end, s}};
	return s;
}

void server_stop(struct server *s)
{
	s->stopped = true;
	g_ptr_array_set_size(s->listeners, 0);
}

bool server_is_idle(const struct server *s)
{
	for (const GList *link = s->connections.head; link; link = link->next)
		if (((const struct rpc *)link->data)->message)
			return false;
	return true;
}

void server_free(struct server *s)
{
	if (!s)
		return;
	while (s->connections.head)
		connection_free(s->connections.head->data);
	alarm_clear(&s->rest);
	g_ptr_array_unref(s->listeners);
	g_free(s);
}

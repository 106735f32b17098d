#include "cli/ask/client.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/failure.h"
#include "base/os/file.h"
#include "base/os/spawn.h"
#include "cli/terminal/progress.h"
#include "cli/terminal/signals.h"
#include "proto/exchange.h"
#include "proto/varlink.h"

/* After this long without a reply, a progress line is shown. */
#define PATIENCE_MS 1000
/* Only Status times out. Other methods may have much to do, but a daemon that does not answer
 * Status is stuck. */
#define STATUS_TIMEOUT_MS 60000

struct client {
	struct exchange *exchange;
	pid_t helper; /* Our own profd-query or profd-fleet, or 0. */
	const char *helper_name;
};

void client_free(struct client *c)
{
	if (!c)
		return;
	exchange_free(c->exchange);
	if (c->helper) {
		kill(c->helper, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(c->helper, NULL, 0));
	}
	g_free(c);
}

const char *client_socket(const struct arguments *a)
{
	return arguments_get(a, "socket") ?: exchange_socket(PROFD_DEFAULT_SOCKET);
}

static void close_place(void *place)
{
	close_fd(&((struct place *)place)->fd);
}

GArray *client_places_new(void)
{
	GArray *places = g_array_new(FALSE, FALSE, sizeof(struct place));
	g_array_set_clear_func(places, close_place);
	return places;
}

int client_places_open(GArray *places, const char *path, bool is_dir_option, char **ret_error)
{
	/* O_NONBLOCK, or a FIFO would hang here. */
	struct place place = {path, open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
	if (place.fd >= 0) {
		g_array_append_val(places, place);
		return 0;
	}
	const char *remedy = errno == EACCES && is_dir_option
				     ? " Run this as root, or ask profd: leave out --dir."
				     : "";
	return fail_with(ret_error, errno, "Cannot read %s: %s.%s", path, g_strerror(errno),
			 remedy);
}

/* Starts the child that answers a Query. It gets the request on stdin, writes its replies to
 * stdout, and finds the places on descriptors 3 and up. */
static int call_helper(struct client *c, const GArray *places, json_t *parameters, char **ret_error)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	c->exchange = exchange_new(pair[0], "Query");
	auto_close int their_end = pair[1];
	g_autoptr(GByteArray) call = exchange_encode("Query", parameters, true);
	auto_close int call_fd = file_from_memory(call->data, call->len - 1); /* Without the NUL. */
	if (call_fd < 0)
		return call_fd;

	g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	bool reads_fleet = json_object_get(parameters, "fleet");
	c->helper_name = reads_fleet ? "profd-fleet" : "profd-query";
	g_ptr_array_add(argv, (char *)c->helper_name);
	if (reads_fleet)
		g_ptr_array_add(argv, "read");
	g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_append_vals(fds, (int[]){call_fd, their_end, STDERR_FILENO}, 3);
	for (guint i = 0; i < places->len; i++) {
		const struct place *place = &g_array_index(places, struct place, i);
		g_array_append_val(fds, place->fd);
		g_ptr_array_add(argv, (char *)place->name);
	}

	int r = spawn_program((const char *const *)argv->pdata, &g_array_index(fds, int, 0),
			      fds->len, NULL, &c->helper);
	if (r < 0) {
		g_autofree char *path = spawn_path(argv->pdata[0]);
		return fail_with(ret_error, -r, "Cannot run %s: %s. Install profd again.", path,
				 g_strerror(-r));
	}
	return 0;
}

int client_start(const char *socket, const char *method, json_t *parameters, struct client **ret,
		 char **ret_error)
{
	auto_free(client) c = g_new0(struct client, 1);
	int r = exchange_start(socket, method, parameters, true, &c->exchange, ret_error);
	if (r == 0)
		*ret = g_steal_pointer(&c);
	return r;
}

int client_query(const char *socket, char *const dirs[], json_t *parameters, struct client **ret,
		 char **ret_error)
{
	if (!*dirs && !json_object_get(parameters, "fleet"))
		return client_start(socket, "Query", parameters, ret, ret_error);
	g_autoptr(GArray) places = client_places_new();
	int r = 0;
	for (; *dirs && r == 0; dirs++)
		r = client_places_open(places, *dirs, true, ret_error);
	return r ?: client_query_places(places, parameters, ret, ret_error);
}

int client_query_places(const GArray *places, json_t *parameters, struct client **ret,
			char **ret_error)
{
	auto_free(client) c = g_new0(struct client, 1);
	int r = call_helper(c, places, parameters, ret_error);
	if (r == 0)
		*ret = g_steal_pointer(&c);
	return r;
}

static int fail_for_helper(struct client *c, char **ret_error)
{
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(c->helper, &status, 0));
	c->helper = 0;
	return fail_with(ret_error, EIO, "%s ended before its answer was complete%s%s.",
			 c->helper_name, WIFSIGNALED(status) ? ": " : "",
			 WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "");
}

int client_receive(struct client *c, json_t **ret, char **ret_error)
{
	const char *method = c->exchange->method;
	for (unsigned waited_ms = PATIENCE_MS; !signals_interrupted(); waited_ms += PATIENCE_MS) {
		g_autofree char *error = NULL;
		int r = exchange_receive(c->exchange, PATIENCE_MS, ret, &error);
		if (r == -ENOTCONN && c->helper)
			return fail_for_helper(c, ret_error);
		bool is_stuck = waited_ms >= STATUS_TIMEOUT_MS && g_str_equal(method, "Status");
		if (r != -EINTR && (r != -ETIMEDOUT || is_stuck)) {
			if (r < 0)
				*ret_error = g_steal_pointer(&error);
			return r;
		}
		progress_show(g_str_equal(method, "Query") ? "Working" : "Waiting for profd", 0, 0);
	}
	return -EINTR;
}

int client_call(const char *socket, const char *method, json_t *parameters, json_t **ret,
		char **ret_error)
{
	json_auto_t *owned = parameters;
	auto_free(client) c = g_new0(struct client, 1);
	int r = exchange_start(socket, method, owned, false, &c->exchange, ret_error);
	if (r == 0)
		r = client_receive(c, ret, ret_error);
	return MIN(r, 0);
}

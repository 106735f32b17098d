#include "cli/client.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/spawn.h"
#include "cli/failure.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "proto/varlink.h"

#define MAX_REPLY_BYTES (256 << 20)
#define READ_BYTES (64 * 1024)
/* After so long a silence, a terminal is told that we wait. */
#define PATIENCE_MS 1000
/* Other methods may have much to do, but a daemon that does not answer Status is stuck. */
#define STATUS_TIMEOUT_MS 60000

struct client {
	int fd;
	GByteArray *input;
	const char *method;
	pid_t helper; /* Our own profd-query, or 0. */
};

static struct client *client_new(const char *method)
{
	struct client *c = g_new(struct client, 1);
	*c = (struct client){.fd = -1, .input = g_byte_array_new(), .method = method};
	return c;
}

void client_free(struct client *c)
{
	if (!c)
		return;
	close_fd(&c->fd);
	if (c->helper) {
		kill(c->helper, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(c->helper, NULL, 0));
	}
	g_byte_array_unref(c->input);
	g_free(c);
}

const char *client_socket(const struct arguments *a)
{
	const char *variable = g_getenv("PROFD_SOCKET");
	return arguments_get(a, "socket")
		       ?: variable && *variable ? variable
						: PROFD_DEFAULT_SOCKET;
}

static int fail_for_access(const char *path, char **ret_error)
{
	struct stat st;
	const struct group *group = stat(path, &st) == 0 ? getgrgid(st.st_gid) : NULL;
	if (!group || group->gr_gid == 0)
		return fail_with(
			ret_error, EACCES,
			"You may not use %s. Run this as root, or as a member of the group that "
			"the key `group` in profd.yaml names.",
			path);
	return fail_with(
		ret_error, EACCES,
		"You may not use %s. Run this as root, or join the group %s and log in again: "
		"sudo usermod -aG %s $USER",
		path, group->gr_name, group->gr_name);
}

static int connect_to(struct client *c, const char *path, char **ret_error)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	if (g_strlcpy(address.sun_path, path, sizeof(address.sun_path)) >= sizeof(address.sun_path))
		return fail_usage(ret_error,
				  "A socket's path has at most %zu bytes, and %s has more.",
				  sizeof(address.sun_path) - 1, path);
	c->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (c->fd >= 0 && connect(c->fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return 0;
	if (errno == EACCES || errno == EPERM)
		return fail_for_access(path, ret_error);
	if (errno == ENOENT || errno == ECONNREFUSED)
		return fail_with(
			ret_error, ENOTCONN,
			"profd is not running: nothing listens on %s. Start it with `systemctl "
			"start profd`, or read its history with --dir.",
			path);
	return fail_with(ret_error, errno, "Cannot connect to %s: %s.", path, g_strerror(errno));
}

static GByteArray *encode_call(const char *method, json_t *parameters, bool more)
{
	g_autofree char *name = g_strconcat(PROFD_INTERFACE ".", method, NULL);
	json_auto_t *call = varlink_call(name, json_incref(parameters), more);
	GByteArray *bytes = g_byte_array_new();
	varlink_put(bytes, call);
	return bytes;
}

static int call_daemon(struct client *c, const char *socket, json_t *parameters, bool more,
		       char **ret_error)
{
	int r = connect_to(c, socket, ret_error);
	if (r < 0)
		return r;
	/* If this fails, reading tells why: the daemon may have refused us and hung up. */
	g_autoptr(GByteArray) call = encode_call(c->method, parameters, more);
	file_write_all(c->fd, call->data, call->len);
	return 0;
}

static int open_place(const char *path, char **ret_error)
{
	/* O_NONBLOCK, or a FIFO would hang here. */
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	const char *remedy =
		errno == EACCES ? " Run this as root, or ask profd: leave out --dir." : "";
	return fail_with(ret_error, errno, "Cannot read %s: %s.%s", path, g_strerror(errno),
			 remedy);
}

static int call_helper(struct client *c, char *const dirs[], json_t *parameters, char **ret_error)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	c->fd = pair[0];
	auto_close int their_end = pair[1];
	g_autoptr(GByteArray) call = encode_call(c->method, parameters, true);
	auto_close int call_fd = file_from_memory(call->data, call->len - 1); /* Without the NUL. */
	if (call_fd < 0)
		return call_fd;

	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_set_clear_func(places, (GDestroyNotify)close_fd);
	g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	g_ptr_array_add(argv, "profd-query");
	for (; *dirs; dirs++) {
		int fd = open_place(*dirs, ret_error);
		if (fd < 0)
			return fd;
		g_array_append_val(places, fd);
		g_ptr_array_add(argv, *dirs);
	}
	g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_append_vals(fds, (int[]){call_fd, their_end, STDERR_FILENO}, 3);
	g_array_append_vals(fds, places->data, places->len);

	int r = spawn_program((const char *const *)argv->pdata, &g_array_index(fds, int, 0),
			      fds->len, NULL, &c->helper);
	if (r < 0) {
		g_autofree char *path = spawn_path("profd-query");
		return fail_with(ret_error, -r, "Cannot run %s: %s. Install profd again.", path,
				 g_strerror(-r));
	}
	return 0;
}

int client_start(const char *socket, const char *method, json_t *parameters, struct client **ret,
		 char **ret_error)
{
	auto_free(client) c = client_new(method);
	int r = call_daemon(c, socket, parameters, true, ret_error);
	if (r == 0)
		*ret = g_steal_pointer(&c);
	return r;
}

int client_query(const char *socket, char *const dirs[], json_t *parameters, struct client **ret,
		 char **ret_error)
{
	auto_free(client) c = client_new("Query");
	int r = *dirs ? call_helper(c, dirs, parameters, ret_error)
		      : call_daemon(c, socket, parameters, true, ret_error);
	if (r == 0)
		*ret = g_steal_pointer(&c);
	return r;
}

static int fail_for_hangup(struct client *c, char **ret_error)
{
	if (!c->helper)
		return fail_with(ret_error, ENOTCONN,
				 "profd hung up before its answer was complete. Its log says why: "
				 "journalctl -u profd");
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(c->helper, &status, 0));
	c->helper = 0;
	return fail_with(ret_error, EIO, "profd-query ended before its answer was complete%s%s.",
			 WIFSIGNALED(status) ? ": " : "",
			 WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "");
}

static int read_more(struct client *c, char **ret_error)
{
	struct pollfd wanted = {.fd = c->fd, .events = POLLIN};
	for (unsigned waited_ms = 0;
	     !signals_interrupted() && poll(&wanted, 1, PATIENCE_MS) <= 0;) {
		waited_ms += PATIENCE_MS;
		if (waited_ms >= STATUS_TIMEOUT_MS && g_str_equal(c->method, "Status"))
			return fail_with(ret_error, ETIMEDOUT,
					 "profd does not answer. See `systemctl status profd`.");
		progress_show(g_str_equal(c->method, "Query") ? "Working" : "Waiting for profd", 0,
			      0);
	}
	if (signals_interrupted())
		return -EINTR;

	uint8_t bytes[READ_BYTES];
	ssize_t n = TEMP_FAILURE_RETRY(read(c->fd, bytes, sizeof(bytes)));
	if (n <= 0)
		return fail_for_hangup(c, ret_error);
	g_byte_array_append(c->input, bytes, (guint)n);
	return 0;
}

static int fail_for_error(const struct client *c, const char *name, json_t *parameters,
			  char **ret_error)
{
	const char *message = json_string_value(json_object_get(parameters, "message"));
	if (g_str_equal(name, "org.varlink.service.PermissionDenied")) {
		bool reads = g_str_equal(c->method, "Query") || g_str_equal(c->method, "Status");
		return fail_with(ret_error, EACCES, "%s Run this with sudo.",
				 reads ? "Only root and the socket's group may read profiles."
				       : "Only root may change what profd records.");
	}
	if (message)
		return fail_with(ret_error,
				 g_str_has_prefix(name, PROFD_INTERFACE ".NoSuch") ? ENODATA : EIO,
				 "%s", message);

	const char *detail =
		json_string_value(json_object_iter_value(json_object_iter(parameters)));
	return fail_with(ret_error, EPROTO,
			 "profd refused the request: %s%s%s. If profd was upgraded, restart it.",
			 name, detail ? " " : "", detail ?: "");
}

int client_receive(struct client *c, json_t **ret, char **ret_error)
{
	json_auto_t *reply = NULL;
	int r;
	while ((r = varlink_take(c->input, MAX_REPLY_BYTES, &reply)) == 0)
		if ((r = read_more(c, ret_error)) < 0)
			return r;
	if (r < 0)
		return fail_with(ret_error, EPROTO,
				 "The answer is not Varlink. Is that profd's socket?");

	json_t *parameters = json_object_get(reply, "parameters");
	const char *error = json_string_value(json_object_get(reply, "error"));
	if (error)
		return fail_for_error(c, error, parameters, ret_error);
	*ret = json_is_object(parameters) ? json_incref(parameters) : json_object();
	return json_is_true(json_object_get(reply, "continues"));
}

int client_call(const char *socket, const char *method, json_t *parameters, json_t **ret,
		char **ret_error)
{
	json_auto_t *owned = parameters;
	auto_free(client) c = client_new(method);
	int r = call_daemon(c, socket, owned, false, ret_error);
	if (r == 0)
		r = client_receive(c, ret, ret_error);
	return MIN(r, 0);
}

#include "proto/exchange.h"

#include <grp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/failure.h"
#include "base/os/file.h"
#include "proto/varlink.h"

#define MAX_REPLY_BYTES (256 << 20)
#define READ_BYTES (64 * 1024)

const char *exchange_socket(const char *otherwise)
{
	const char *variable = g_getenv("PROFD_SOCKET");
	return variable && *variable ? variable : otherwise;
}

struct exchange *exchange_new(int fd, const char *method)
{
	struct exchange *x = g_new(struct exchange, 1);
	*x = (struct exchange){.fd = fd, .input = g_byte_array_new(), .method = method};
	return x;
}

void exchange_free(struct exchange *x)
{
	if (!x)
		return;
	close_fd(&x->fd);
	g_byte_array_unref(x->input);
	g_free(x);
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

static int connect_to(struct exchange *x, const char *path, char **ret_error)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	if (g_strlcpy(address.sun_path, path, sizeof(address.sun_path)) >= sizeof(address.sun_path))
		return fail_usage(ret_error,
				  "A socket's path has at most %zu bytes, and %s has more.",
				  sizeof(address.sun_path) - 1, path);
	x->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (x->fd >= 0 && connect(x->fd, (struct sockaddr *)&address, sizeof(address)) == 0)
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

GByteArray *exchange_encode(const char *method, json_t *parameters, bool more)
{
	g_autofree char *name = g_strconcat(PROFD_INTERFACE ".", method, NULL);
	json_auto_t *call = varlink_call(name, json_incref(parameters), more);
	GByteArray *bytes = g_byte_array_new();
	varlink_put(bytes, call);
	return bytes;
}

int exchange_start(const char *socket, const char *method, json_t *parameters, bool more,
		   struct exchange **ret, char **ret_error)
{
	auto_free(exchange) x = exchange_new(-1, method);
	int r = connect_to(x, socket, ret_error);
	if (r < 0)
		return r;
	/* A failed write is ignored. The daemon may have refused us and hung up, and reading its
	 * reply will tell why. */
	g_autoptr(GByteArray) call = exchange_encode(method, parameters, more);
	file_write_all(x->fd, call->data, call->len);
	*ret = g_steal_pointer(&x);
	return 0;
}

static int read_more(struct exchange *x, int timeout_ms, char **ret_error)
{
	int n_ready = poll(&(struct pollfd){.fd = x->fd, .events = POLLIN}, 1, timeout_ms);
	if (n_ready < 0)
		return fail_with(ret_error, errno, "The wait for profd was interrupted.");
	if (!n_ready)
		return fail_with(ret_error, ETIMEDOUT,
				 "profd does not answer. See `systemctl status profd`.");

	guint8 bytes[READ_BYTES];
	ssize_t n = TEMP_FAILURE_RETRY(read(x->fd, bytes, sizeof(bytes)));
	if (n <= 0)
		return fail_with(ret_error, ENOTCONN,
				 "profd hung up before its answer was complete. Its log says why: "
				 "journalctl -u profd");
	g_byte_array_append(x->input, bytes, (guint)n);
	return 0;
}

static int fail_for_error(const struct exchange *x, const char *name, json_t *parameters,
			  char **ret_error)
{
	const char *message = json_string_value(json_object_get(parameters, "message"));
	if (g_str_equal(name, "org.varlink.service.PermissionDenied")) {
		bool reads = g_str_equal(x->method, "Query") || g_str_equal(x->method, "Status");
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

int exchange_receive(struct exchange *x, int timeout_ms, json_t **ret, char **ret_error)
{
	json_auto_t *reply = NULL;
	int r;
	while ((r = varlink_take(x->input, MAX_REPLY_BYTES, &reply)) == 0)
		if ((r = read_more(x, timeout_ms, ret_error)) < 0)
			return r;
	if (r < 0)
		return fail_with(ret_error, EPROTO,
				 "The answer is not Varlink. Is that profd's socket?");

	json_t *parameters = json_object_get(reply, "parameters");
	const char *error = json_string_value(json_object_get(reply, "error"));
	if (error)
		return fail_for_error(x, error, parameters, ret_error);
	*ret = json_is_object(parameters) ? json_incref(parameters) : json_object();
	return json_is_true(json_object_get(reply, "continues"));
}

int exchange_call(const char *socket, const char *method, json_t *parameters, int timeout_ms,
		  json_t **ret, char **ret_error)
{
	json_auto_t *owned = parameters;
	auto_free(exchange) x = NULL;
	int r = exchange_start(socket, method, owned, false, &x, ret_error);
	if (r == 0)
		r = exchange_receive(x, timeout_ms, ret, ret_error);
	return MIN(r, 0);
}

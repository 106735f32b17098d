#include "serve/server.h"

#include <microhttpd.h>

#include "base/failure.h"
#include "base/text/text.h"
#include "serve/route.h"

#define MAX_CONNECTIONS 512U
/* Keeps one client from taking every connection. The limit is high because a scraper may ask for
 * every target at once. */
#define MAX_CONNECTIONS_PER_CLIENT 320U
#define MAX_REQUEST_BYTES ((size_t)16 << 10)
#define IDLE_TIMEOUT_S 10U

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define BEARER "Bearer "
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct route {
	const char *path;
	route_function *answer;
	const char *content_type;
	const char *const *parameters;
};

static const struct route routes[] = {
	{"/debug/pprof/profile", route_profile, "application/octet-stream",
	 WORDS("target", "seconds", "at", "measure", "service", "by")},
	{"/metrics", route_metrics, "text/plain; version=0.0.4; charset=utf-8", WORDS(NULL)},
};

static const struct {
	int error;
	unsigned status;
} statuses[] = {
	{EUSAGE, MHD_HTTP_BAD_REQUEST},
	{EKEYREJECTED, MHD_HTTP_UNAUTHORIZED},
	{EPERM, MHD_HTTP_FORBIDDEN},
	{ENODATA, MHD_HTTP_NOT_FOUND},
	{EROFS, MHD_HTTP_METHOD_NOT_ALLOWED},
	{EBUSY, MHD_HTTP_TOO_MANY_REQUESTS},
	{ENOTCONN, MHD_HTTP_SERVICE_UNAVAILABLE},
	{ETIMEDOUT, MHD_HTTP_GATEWAY_TIMEOUT},
};

static unsigned status_for(int r)
{
	for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++)
		if (statuses[i].error == -r)
			return statuses[i].status;
	return MHD_HTTP_INTERNAL_SERVER_ERROR;
}

static const char *header(struct MHD_Connection *c, const char *name)
{
	return MHD_lookup_connection_value(c, MHD_HEADER_KIND, name) ?: "";
}

static int socket_of(struct MHD_Connection *c)
{
	return MHD_get_connection_info(c, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

/* Accepts the token as a bearer token or as a basic-auth password. pprof cannot be told to send a
 * header, but it sends the password in a URL. */
static bool has_token(const struct access *access, struct MHD_Connection *c)
{
	const char *authorization = header(c, MHD_HTTP_HEADER_AUTHORIZATION);
	if (g_ascii_strncasecmp(authorization, BEARER, strlen(BEARER)) == 0)
		return access_admits(access, authorization + strlen(BEARER));
	char *password = NULL;
	MHD_free(MHD_basic_auth_get_username_password(c, &password));
	bool admitted = access_admits(access, password);
	MHD_free(password);
	return admitted;
}

static int check_client(const struct server *s, struct MHD_Connection *c, char **ret_error)
{
	const struct access *access = &s->access;
	const char *host = header(c, MHD_HTTP_HEADER_HOST);
	union address local;
	if (address_of_socket(socket_of(c), &local) < 0 || !access_knows_host(access, host, &local))
		return fail_with(ret_error, EPERM,
				 "The Host \"%s\" is not known here. Use the IP address, or start "
				 "profctl serve with --allow-host.",
				 host);
	/* If there is a token, even root must send it: behind a proxy, every client would appear as
	 * the proxy's user. */
	if (!access->token_hash)
		return access_check_user(socket_of(c), s->upstream.socket, ret_error);
	if (!has_token(access, c))
		return fail_with(ret_error, EKEYREJECTED,
				 "The token is missing or wrong. Send it as `Authorization: Bearer "
				 "TOKEN`, or as the password of any user.");
	return 0;
}

static int find_route(const char *method, const char *path, const struct route **ret,
		      char **ret_error)
{
	if (!g_str_equal(method, MHD_HTTP_METHOD_GET) && !g_str_equal(method, MHD_HTTP_METHOD_HEAD))
		return fail_with(ret_error, EROFS, "Nothing can be changed here. Use GET.");
	for (const struct route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
		if (g_str_equal(route->path, path)) {
			*ret = route;
			return 0;
		}
	}
	return fail_with(
		ret_error, ENODATA,
		"profd serves only /debug/pprof/profile?target=NAME&seconds=N and /metrics.");
}

static enum MHD_Result add_parameter(void *parameters, enum MHD_ValueKind kind, const char *name,
				     const char *value)
{
	if (*name && !g_hash_table_contains(parameters, name))
		g_hash_table_insert(parameters, (char *)name, (char *)(value ?: ""));
	return MHD_YES;
}

static int check_parameters(const struct route *route, GHashTable *parameters, char **ret_error)
{
	g_autofree const char **names =
		(const char **)g_hash_table_get_keys_as_array(parameters, NULL);
	for (const char **name = names; *name; name++) {
		if (g_strv_contains(route->parameters, *name))
			continue;
		g_autofree char *list = g_strjoinv(", ", (char **)route->parameters);
		return fail_usage(ret_error, "%s has no parameter \"%s\". It takes %s.",
				  route->path, *name, *list ? list : "none");
	}
	return 0;
}

static int run_route(struct server *s, const struct route *route, struct MHD_Connection *c,
		     GString *body, char **ret_error)
{
	g_autoptr(GHashTable) parameters = g_hash_table_new(g_str_hash, g_str_equal);
	MHD_get_connection_values(c, MHD_GET_ARGUMENT_KIND, add_parameter, parameters);
	return check_parameters(route, parameters, ret_error)
		       ?: route->answer(&(struct request){&s->upstream, parameters, socket_of(c)},
					body, ret_error);
}

/* Takes ownership of `body`. */
static enum MHD_Result respond(struct MHD_Connection *c, unsigned status, const char *content_type,
			       GString *body)
{
	size_t size = body->len;
	struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(
		size, g_string_free(body, FALSE), g_free);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	/* Without this, pprof does not show an error's text. */
	if (status != MHD_HTTP_OK)
		MHD_add_response_header(response, "X-Go-Pprof", "1");
	if (status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
					"Basic realm=\"profd\", Bearer");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	enum MHD_Result result = MHD_queue_response(c, status, response);
	MHD_destroy_response(response);
	return result;
}

/* Responding in libmicrohttpd's first callback for a request makes it skip the request's body and
 * close the connection afterwards. Connections are therefore never reused, and a scraper cannot
 * send on one that is just being closed as idle. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *c, const char *path,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **state)
{
	struct server *s = server;
	GString *body = g_string_new(NULL);
	g_autofree char *error = NULL;
	const struct route *route = NULL;
	int r;
	if ((r = check_client(s, c, &error)) == 0 &&
	    (r = find_route(method, path, &route, &error)) == 0 &&
	    (r = run_route(s, route, c, body, &error)) == 0)
		return respond(c, MHD_HTTP_OK, route->content_type, body);

	g_autofree char *message = text_printable(error);
	g_string_printf(body, "%s\n", message);
	return respond(c, status_for(r), PLAIN_TEXT, body);
}

int server_start(struct server *s, int listen_fd, char **ret_error)
{
	/* Without MHD_USE_ERROR_LOG, nothing that a client sends reaches our log. */
	if (!MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL,
			      NULL, on_request, s, MHD_OPTION_LISTEN_SOCKET, listen_fd,
			      MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
			      MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CONNECTIONS_PER_CLIENT,
			      MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_REQUEST_BYTES,
			      MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, MHD_OPTION_END))
		return fail_with(ret_error, errno, "Cannot start the HTTP server: %s.",
				 g_strerror(errno));
	return 0;
}

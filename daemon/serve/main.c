/* profd-serve is the program that `profctl serve` executes. It is an HTTP server, and an ordinary
 * client of profd's socket. */
#include <signal.h>

#include "base/failure.h"
#include "base/log.h"
#include "config/settings.h"
#include "proto/exchange.h"
#include "serve/server.h"

struct options {
	char *listen, *token_file, *config, *socket;
	char **hosts;
};

/* profctl has already checked the options' names, and it provides the help text. */
static int parse_options(int argc, char *argv[], struct options *o, char **ret_error)
{
	const GOptionEntry entries[] = {
		{"listen", .arg = G_OPTION_ARG_FILENAME, .arg_data = &o->listen},
		{"allow-host", .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &o->hosts},
		{"token-file", .arg = G_OPTION_ARG_FILENAME, .arg_data = &o->token_file},
		{"config", .arg = G_OPTION_ARG_FILENAME, .arg_data = &o->config},
		{"socket", .arg = G_OPTION_ARG_FILENAME, .arg_data = &o->socket},
		{0},
	};
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_option_context_set_help_enabled(context, FALSE);
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, NULL) || argc > 1)
		return fail_usage(ret_error,
				  "This program is run by profctl. See profctl help serve.");
	return 0;
}

static int load_settings(const char *path, struct settings **ret, char **ret_error)
{
	int r = settings_load(path, ret, ret_error);
	if (r < 0)
		g_strdelimit(g_strchomp(*ret_error), "\n", ' '); /* A message is one line. */
	return r;
}

static int set_up_access(const struct options *o, const struct settings *settings,
			 const union address *address, struct access *access, char **ret_error)
{
	/* Failures are ignored here: the host's own names need not be valid in a URL. */
	access_allow_host(access, g_get_host_name());
	access_allow_host(access, settings->host);
	for (char **host = o->hosts; host && *host; host++)
		if (access_allow_host(access, *host) < 0)
			return fail_usage(ret_error,
					  "--allow-host takes one name, such as web-1.example.com, "
					  "not \"%s\".",
					  *host);
	int r = access_read_token(access, o->token_file, ret_error);
	if (r == 0 && !access->token_hash && !address_is_loopback(address))
		return fail_usage(
			ret_error,
			"Listening beyond loopback needs a token. Give --token-file FILE, "
			"or the systemd credential " ACCESS_CREDENTIAL ".");
	return r;
}

/* Fails if profd refuses us, since that will not change. A daemon that is down only gets a warning,
 * since it may come back. */
static int check_daemon(struct upstream *upstream, char **ret_error)
{
	json_auto_t *status = NULL;
	int r = upstream_status(upstream, NULL, &status, ret_error);
	if (r != -ENOTCONN && r != -ETIMEDOUT)
		return r;
	log_warning("profd does not answer on %s. Requests fail until it does.", upstream->socket);
	g_clear_pointer(ret_error, g_free);
	return 0;
}

static int start(int argc, char *argv[], char **ret_error)
{
	/* The threads use these until the process ends. */
	static struct options o;
	static struct settings *settings;
	static struct server server;
	union address address;
	int r;
	if ((r = parse_options(argc, argv, &o, ret_error)) < 0 ||
	    (r = address_parse(o.listen ?: "localhost", &address, ret_error)) < 0 ||
	    (r = load_settings(o.config, &settings, ret_error)) < 0 ||
	    (r = set_up_access(&o, settings, &address, &server.access, ret_error)) < 0)
		return r;
	const char *socket =
		o.config ? settings->socket_path : exchange_socket(settings->socket_path);
	upstream_init(&server.upstream, o.socket ?: socket);

	int fd = check_daemon(&server.upstream, ret_error) ?: address_listen(&address, ret_error);
	if (fd < 0)
		return fd;
	address_of_socket(fd, &address);
	if ((r = server_start(&server, fd, ret_error)) < 0)
		return r;
	if (geteuid() == 0)
		log_warning("This needs no root. Run it as a member of the socket's group, or as "
			    "profd-serve.service.");
	g_autofree char *text = address_format(&address);
	log_info("Serving http://%s/debug/pprof/profile and /metrics to %s.", text,
		 server.access.token_hash ? "clients that have the token"
					  : "users who may use profd's socket");
	return 0;
}

int main(int argc, char *argv[])
{
	signal(SIGPIPE, SIG_IGN);
	sigset_t endings;
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);

	g_autofree char *error = NULL;
	int r = start(argc, argv, &error);
	if (r < 0)
		return failure_report(r, error);
	sigwait(&endings, &(int){0});
	/* There is nothing to save, and no thread to wait for. */
	_exit(EXIT_SUCCESS);
}

#include "service/service.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/os/time_namespace.h"
#include "kernel/host/host_reach.h"
#include "kernel/timer/isolation.h"
#include "runtime/common/runtime_set.h"
#include "service/disk/symbol_saver.h"
#include "service/socket/listener.h"
#include "service/socket/methods.h"

/* How long a shutdown waits for symbol files to be saved. It then waits as long again for the
 * disk. */
#define STOP_WAIT_NS (10 * NSEC_PER_SEC)

struct service {
	const char *config_path;
	struct settings *settings;
	struct daemon_parts parts;
	struct helpers helpers;
	struct engine *engine;
	struct methods methods;
	struct listener listener;
	struct server *server;

	struct alarm stop_alarm;
	bool stopping, hurrying, stopped;
};

int service_load_settings(const char *config_path, struct settings **ret)
{
	g_autofree char *mistakes = NULL;
	int r = settings_load(config_path, ret, &mistakes);
	g_auto(GStrv) lines = g_strsplit(r < 0 ? mistakes : "", "\n", -1);
	for (char **line = lines; *line; line++)
		if (**line)
			log_error("%s", *line);
	return r;
}

static void warn_of_restart(const char *key)
{
	log_warning("%s: a change to this key takes effect when profd is restarted.", key);
}

static void keep_string(const char *key, char **new_value, const char *old_value)
{
	if (g_strcmp0(*new_value, old_value) != 0)
		warn_of_restart(key);
	g_free(*new_value);
	*new_value = g_strdup(old_value);
}

/* Some settings cannot change while the daemon runs. Copies their old values into the new settings,
 * with a warning for each that differs. */
static void keep_fixed_settings(struct settings *settings, const struct settings *old)
{
	keep_string("root_path", &settings->root_path, old->root_path);
	keep_string("socket", &settings->socket_path, old->socket_path);
	keep_string("group", &settings->group, old->group);
	if (settings->memory_limit_bytes != old->memory_limit_bytes)
		warn_of_restart("memory_limit");
	settings->memory_limit_bytes = old->memory_limit_bytes;
}

static int reload(struct service *s)
{
	auto_free(settings) settings = NULL;
	int r = service_load_settings(s->config_path, &settings);
	if (r < 0)
		return r;
	keep_fixed_settings(settings, s->settings);
	g_autofree char *error = NULL;
	s->parts.settings = settings;
	r = engine_configure(s->engine, &error);
	if (r < 0) {
		s->parts.settings = s->settings;
		log_error("%s", error);
		return r;
	}
	settings_free(s->settings);
	s->settings = g_steal_pointer(&settings);
	helpers_configure(&s->helpers, s->settings);
	writer_configure(s->parts.writer, s->settings);
	targets_configure(s->methods.targets);
	return 0;
}

static int on_reload(sd_event_source *source, const struct signalfd_siginfo *info, void *service)
{
	struct service *s = service;
	if (s->stopping)
		return 0;
	sd_notify(0, "RELOADING=1");
	if (reload(s) < 0)
		log_error("The running settings stay as they are.");
	else
		log_info("Reloaded the settings.");
	sd_notify(0, "READY=1");
	return 0;
}

/* Called when a shutdown has taken STOP_WAIT_NS. The first time, it cancels the helpers and records
 * the samples that were waiting for them, so that the last slots can be written. The second time,
 * it exits without those slots. */
static void on_slow_stop(void *service)
{
	struct service *s = service;
	if (s->hurrying) {
		log_error("The disk does not answer. Stopping without the last slots.");
		_exit(EXIT_FAILURE);
	}
	s->hurrying = true;
	helpers_cancel(&s->helpers);
	engine_flush(s->engine);
	alarm_set_in(&s->stop_alarm, STOP_WAIT_NS);
}

static void on_stopped(void *service)
{
	((struct service *)service)->stopped = true;
}

static int on_stop(sd_event_source *source, const struct signalfd_siginfo *info, void *service)
{
	struct service *s = service;
	if (s->stopping)
		return 0;
	s->stopping = true;
	sd_notify(0, "STOPPING=1");
	alarm_set_in(&s->stop_alarm, STOP_WAIT_NS);
	server_stop(s->server);
	queries_cancel(s->methods.queries);
	targets_stop(s->methods.targets, on_stopped, s);
	return 0;
}

/* Creates the event loop. This must run before any thread starts, so that every thread inherits the
 * blocked signals. */
static int open_loop(struct service *s)
{
	sigset_t signals;
	sigemptyset(&signals);
	static const int blocked[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD};
	for (size_t i = 0; i < G_N_ELEMENTS(blocked); i++)
		sigaddset(&signals, blocked[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	/* We may have inherited SIG_IGN for SIGCHLD, which would keep us from waiting for our
	 * children. */
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	int r = sd_event_new(&s->parts.event);
	if (r < 0 || (r = sd_event_add_signal(s->parts.event, NULL, SIGTERM, on_stop, s)) < 0 ||
	    (r = sd_event_add_signal(s->parts.event, NULL, SIGINT, on_stop, s)) < 0 ||
	    (r = sd_event_add_signal(s->parts.event, NULL, SIGHUP, on_reload, s)) < 0)
		return r;
	s->stop_alarm = (struct alarm){s->parts.event, on_slow_stop, s};
	return sd_event_set_watchdog(s->parts.event, true);
}

static void prepare_process(void)
{
	umask(027);
	/* A malloc arena for each thread would hold on to memory that the other threads could
	 * use. */
	mallopt(M_ARENA_MAX, 1);
	/* The daemon needs several descriptors for each CPU, and two for each mapped file. */
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static int start_engine(struct service *s, bool loads_runtimes, char **ret_error)
{
	isolation_move_self();
	s->parts.symbol_saver = symbol_saver_new(s->parts.event, &s->helpers, s->parts.writer);
	s->parts.lookups = lookups_new(s->parts.event);
	s->engine = engine_new(&s->parts);
	int r = engine_configure(s->engine, ret_error);
	/* If the kernel refuses a runtime's walker, that is logged later, when a process needs the
	 * walker. */
	if (r == 0 && loads_runtimes && engine_program(s->engine))
		runtime_set_load_all(engine_program(s->engine));
	return r;
}

static int start(struct service *s, bool loads_runtimes, char **ret_error)
{
	prepare_process();
	int r = time_namespace_use_host_clocks(ret_error);
	s->methods.started_ns = clock_ns(CLOCK_MONOTONIC);
	if (r < 0 || (r = open_loop(s)) < 0 ||
	    (r = helpers_init(&s->helpers, s->settings, ret_error)) < 0 ||
	    (r = writer_open(s->parts.event, s->settings, &s->parts.writer, ret_error)) < 0)
		return r;
	if ((r = start_engine(s, loads_runtimes, ret_error)) < 0 ||
	    (r = listener_open(&s->listener, s->settings->socket_path, ret_error)) < 0)
		return r;

	s->server = server_new(s->parts.event, methods_dispatch, &s->methods);
	int other_fd = listener_other_fd(&s->listener);
	if ((r = server_listen(s->server, s->listener.fd)) < 0 ||
	    (other_fd >= 0 && (r = server_listen(s->server, other_fd)) < 0) ||
	    (r = targets_open(&s->parts, s->engine, &s->methods.targets, ret_error)) < 0)
		return r;
	s->methods.queries = queries_new(s->methods.targets);
	s->methods.calls = calls_new(&s->parts, s->engine);
	s->methods.fleet_lag = fleet_lag_new(&s->parts);
	return 0;
}

static void service_clear(struct service *s)
{
	alarm_clear(&s->stop_alarm);
	listener_clear(&s->listener);
	fleet_lag_free(s->methods.fleet_lag);
	server_free(s->server);
	helpers_cancel(&s->helpers);
	calls_free(s->methods.calls);
	lookups_free(s->parts.lookups);
	engine_stop(s->engine);
	symbol_saver_free(s->parts.symbol_saver);
	engine_free(s->engine);
	writer_free(s->parts.writer);
	queries_free(s->methods.queries);
	targets_free(s->methods.targets);
	helpers_clear(&s->helpers);
	sd_event_unref(s->parts.event);
	settings_free(s->settings);
}

int service_run(struct settings *settings, const struct service_options *options)
{
	__attribute__((cleanup(service_clear))) struct service s = {
		.config_path = options->config_path,
		.settings = settings,
		.parts = {.settings = settings, .helpers = &s.helpers},
		.helpers.cancel_fd = -1,
		.listener.fd = -1,
	};
	g_autofree char *error = NULL;
	int r = start(&s, options->loads_runtimes, &error);
	if (r < 0) {
		log_error("%s", error ? error : g_strerror(-r));
		sd_notifyf(0, "ERRNO=%d", -r);
		return EXIT_FAILURE;
	}
	if (!options->is_quiet) {
		log_info("Version %s is listening on %s, with its history in %s.", PROFD_VERSION,
			 settings->socket_path, settings->root_path);
		host_reach_warn();
	}
	sd_notify(0, "READY=1");

	while (!s.stopped || !server_is_idle(s.server)) {
		r = sd_event_run(s.parts.event, UINT64_MAX);
		if (r < 0)
			g_error("The event loop has failed: %s", g_strerror(-r));
	}
	return EXIT_SUCCESS;
}

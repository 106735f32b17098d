/* Runs the daemon: builds all its parts, runs the event loop, reloads the settings on SIGHUP, and
 * shuts down on SIGTERM or SIGINT. */
#pragma once

#include "config/settings.h"

/* Calls settings_load(), and logs each mistake that it finds in the file. */
int service_load_settings(const char *config_path, struct settings **ret);

struct service_options {
	const char *config_path; /* NULL for the default. */
	bool is_quiet;
	/* Load every runtime's BPF program at startup, instead of when the runtime is first
	 * seen. */
	bool loads_runtimes;
};

/* Takes ownership of `settings`, which were read from options->config_path, and runs until a signal
 * stops the daemon. Returns the exit status. */
int service_run(struct settings *settings, const struct service_options *options);

/* The daemon's life: start, reload and stop. */
#pragma once

#include "config/settings.h"

/* settings_load(), with its mistakes logged. */
int service_load_settings(const char *config_path, struct settings **ret);

struct service_options {
	const char *config_path; /* NULL for the default. */
	bool is_quiet;
	bool loads_runtimes; /* At the start, and not when each is first seen. */
};

/* Takes over the settings, which came from `config_path`, and runs until it is told to stop.
 * Returns the exit status. */
int service_run(struct settings *settings, const struct service_options *options);

/* The daemon's life: start, reload and stop. */
#pragma once

#include "config/settings.h"

/* settings_load(), with its mistakes logged. */
int service_load_settings(const char *config_path, struct settings **ret);

/* Takes over the settings, which came from `config_path` (NULL for the default), and runs until it
 * is told to stop. Returns the exit status. */
int service_run(struct settings *settings, const char *config_path, bool quiet);

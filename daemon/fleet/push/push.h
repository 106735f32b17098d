/* Implements `profctl fleet push`, which sends the slots of all targets from the disk to
 * ClickHouse. */
#pragma once

#include "fleet/database/endpoint.h"

/* With `once`, sends the slots that exist and gives up at the first failure. Otherwise it keeps
 * sending and retrying, and returns only if it cannot start. */
int push_run(const struct settings *s, const char *settings_path, const struct endpoint *endpoint,
	     bool once, char **ret_error);

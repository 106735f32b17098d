/* `profctl fleet push` */
#pragma once

#include "fleet/database/endpoint.h"

/* With `once` it sends the slots that are there, and gives up at the first failure. Without, it
 * returns only if it cannot start. */
int push_run(const struct settings *s, const char *settings_path, const struct endpoint *endpoint,
	     bool once, char **ret_error);

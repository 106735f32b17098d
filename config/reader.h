/* Reads the text of a settings file. */
#pragma once

#include "config/settings.h"

/* `s` has its defaults already. `file` is for the messages, which are as settings_load() has them.
 */
int reader_read(const char *file, const char *text, size_t size, struct settings *s,
		char **ret_error);

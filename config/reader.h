/* Parses the text of a settings file into a struct settings. */
#pragma once

#include "config/settings.h"

/* `s` must already hold the defaults. `file` is used only in error messages, whose form is
 * described at settings_load(). */
int reader_read(const char *file, const char *text, size_t size, struct settings *s,
		char **ret_error);

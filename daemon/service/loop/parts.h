/* The objects that are shared by all parts of the daemon and live as long as it does. service.c
 * fills this struct in. */
#pragma once

#include <systemd/sd-event.h>

#include "config/settings.h"

struct daemon_parts {
	sd_event *event;
	const struct settings *settings; /* A reload replaces them, so keep no pointer into them. */
	struct helpers *helpers;
	struct writer *writer;
	struct symbol_saver *symbol_saver;
	struct lookups *lookups;
};

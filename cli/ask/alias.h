/* People name a service as systemctl prints it, "web.service", when its target is "web". */
#pragma once

#include "cli/args/arguments.h"

/* For a command that reads through the daemon, and whose NAME is no target of the daemon's: the
 * target that NAME stands for. Else NULL. The caller g_free()s it. */
char *alias_find_target(const struct arguments *a);

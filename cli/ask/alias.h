/* Lets people name a service as systemctl prints it, "web.service", when its target is "web". */
#pragma once

#include "cli/args/arguments.h"

/* Returns the target that NAME stands for, if the command reads through the daemon and the daemon
 * has no target called NAME itself. Otherwise returns NULL. The caller g_free()s the result. */
char *alias_find_target(const struct arguments *a);

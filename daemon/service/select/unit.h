/* Asks systemd where a unit's processes are, or will be. It blocks. */
#pragma once

#include <stdbool.h>
#include <systemd/sd-bus.h>

/* *bus is opened when it is NULL, and closed again if it fails. The strings are the caller's, to
 * g_free(). A unit that does not exist is expected where most would be. */
int unit_find_cgroup(sd_bus **bus, const char *unit, char **ret_cgroup, bool *ret_exists,
		     char **ret_error);

/* The cgroup that systemd makes for a unit of that slice; a slice's own follows from its name. */
char *unit_cgroup_path(const char *slice, const char *unit);
/* Whether the cgroup is that unit's. It bears the unit's real name, whichever alias selected it. */
bool unit_owns_cgroup(const char *unit, const char *cgroup);

/* Asks systemd over D-Bus which cgroup a unit's processes are in, or will be in once the unit
 * starts. */
#pragma once

#include <stdbool.h>
#include <systemd/sd-bus.h>

/* Blocks until systemd answers. *bus is opened if it is NULL, and closed again on failure. The
 * caller g_free()s the returned strings. A unit that does not exist is assumed to go into
 * system.slice, as most do, unless systemd names another slice. */
int unit_find_cgroup(sd_bus **bus, const char *unit, char **ret_cgroup, bool *ret_exists,
		     char **ret_error);

/* Blocks like unit_find_cgroup(). Returns 1 if systemd is starting, reloading or stopping the unit,
 * as it is for all of a one-shot job's run, and 0 if not. */
int unit_is_changing(sd_bus **bus, const char *unit);

/* Returns the path of the cgroup that systemd creates for `unit` in `slice`. If the unit is itself
 * a slice, the path follows from its name alone. */
char *unit_cgroup_path(const char *slice, const char *unit);
/* Returns whether the cgroup belongs to the unit. A cgroup is named after the unit's real name,
 * whichever alias was used to select it. */
bool unit_owns_cgroup(const char *unit, const char *cgroup);

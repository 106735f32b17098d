#include "service/discovery/cgroup_role.h"

#include <glib.h>
#include <string.h>

#include "base/text/text.h"
#include "service/discovery/container_id.h"

#define UNIT_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ":-_.\\@"

/* Returns the service's name, or NULL if no unit has a cgroup of this name. An escape such as
 * "\x2d" is part of a unit's name, and systemctl shows it too. */
static char *unit_service(const char *cgroup)
{
	/* The types of unit that run processes. A slice only holds other units. */
	static const char *const types[] = {".service", ".scope", ".socket",
					    ".mount",   ".swap",  NULL};
	/* systemd puts an underscore before a name that could be one of the kernel's files, as
	 * "memory.service" could, and before one that starts with an underscore. */
	const char *unit = cgroup + (*cgroup == '_');
	const char *type = strrchr(unit, '.');
	if (!type || type == unit || !g_strv_contains(types, type) ||
	    unit[strspn(unit, UNIT_CHARACTERS)])
		return NULL;
	return g_str_equal(type, ".service") ? g_strndup(unit, (size_t)(type - unit))
					     : g_strdup(unit);
}

struct cgroup_role cgroup_role_of(const char *path, enum instance_kind outer)
{
	struct container_id id;
	if (container_id_parse(path, &id))
		return (struct cgroup_role){INSTANCE_CONTAINER,
					    g_strndup(id.digits, CONTAINER_SHORT_ID_DIGITS)};
	/* The units of a systemd that runs in a container are not the host's. */
	char *name = outer == INSTANCE_CONTAINER ? NULL : unit_service(text_base_name(path));
	return (struct cgroup_role){name ? INSTANCE_UNIT : INSTANCE_OTHER, name};
}

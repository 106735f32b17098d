/* Tells from a cgroup's path alone whether it is the home of a unit or of a container. */
#pragma once

#include "service/discovery/instance.h"

struct cgroup_role {
	/* INSTANCE_OTHER unless the path's last part is such a home. */
	enum instance_kind kind;
	/* A unit's service name, or what a container is called if nothing names it better. NULL for
	 * INSTANCE_OTHER. The caller g_free()s it. */
	char *name;
};

/* `outer` is the kind of the instance that the cgroup's parent belongs to. */
struct cgroup_role cgroup_role_of(const char *path, enum instance_kind outer);

/* What this process can tell about the container that it may be running in. Any thread may
 * ask. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether this process is in another pid namespace, or cgroup namespace, than the host's. */
bool own_container_has_pid_namespace(void);
bool own_container_has_cgroup_namespace(void);

/* Returns a folder where cgroup2 is mounted, or NULL. A container's /sys/fs/cgroup shows only its
 * own cgroup, so a mount of the whole hierarchy is preferred, wherever it is. Once one has been
 * found, the answer stays the same. */
const char *own_container_cgroup_mount(void);
/* Whether that mount shows the whole hierarchy. */
bool own_container_sees_all_cgroups(void);

/* Returns the machine's memory, or the container's limit if that is lower. */
uint64_t own_container_memory_bytes(void);

/* Returns the name of the AppArmor profile that confines this process, if that is the default
 * profile of a container runtime, or else NULL. The caller g_free()s it. */
char *own_container_default_apparmor_profile(void);

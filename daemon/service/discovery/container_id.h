/* Reads from a cgroup's path which container it is the home of, and which runtime made that. Only
 * the last part is matched, since kind, k3s, rootless runtimes and custom parents all put folders
 * of their own in front. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define CONTAINER_ID_DIGITS 64
/* So many of them are shown by `docker ps` and its like. */
#define CONTAINER_SHORT_ID_DIGITS 12

enum container_runtime {
	CONTAINER_DOCKER = 1 << 0,
	CONTAINER_PODMAN = 1 << 1,
	CONTAINER_CONTAINERD = 1 << 2,
	CONTAINER_CRIO = 1 << 3,
};

struct container_id {
	char digits[CONTAINER_ID_DIGITS + 1];
	unsigned runtimes; /* The set of those that name cgroups in this way. */
	bool is_in_pod;    /* A kubelet made the cgroup above it. */
	bool is_in_static_pod;
	uid_t user; /* Whose slice it is in, as a rootless container is, or else 0. */
};

/* Returns false if the path's last part has no container's id. */
bool container_id_parse(const char *path, struct container_id *ret);

/* Takes a container's names out of the record that its runtime keeps. Those records also hold the
 * container's environment, and so its secrets: nothing but these four names and the image's id
 * leaves this file, and no error of the parser does, since that would quote the text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "service/discovery/container_id.h"

/* What the sandbox of a pod is called. No container can be, since their names are in lower case. */
#define CONTAINER_SANDBOX "POD"

/* Each is NULL or not empty. `pod` and `namespace` are both set, or neither is. */
struct container_record {
	char *name, *image, *pod, *namespace;
	uint64_t image_id; /* The first 12 hex digits of the image's digest, or 0. */
};

void container_record_clear(struct container_record *r);

/* Each of these fills in an empty record, or returns false and leaves it empty if `text` does not
 * name the container. */
typedef bool container_record_fn(const char *text, const struct container_id *id,
				 struct container_record *r);
container_record_fn container_record_from_oci;    /* config.json, of containerd and CRI-O. */
container_record_fn container_record_from_docker; /* config.v2.json */
container_record_fn container_record_from_podman; /* containers.json */
container_record_fn container_record_from_link;   /* The name of the kubelet's link to a log. */

/* Returns the data-root of Docker's daemon.json, or NULL. The caller g_free()s it. */
char *container_record_docker_root(const char *text);

/* Labels say what a thread, a value or an event belongs to. They are one string, written like the
 * query of a URL, with the keys sorted: "container=web-1&service=web". The empty string stands for
 * the target as a whole. The details of an event have the same form. */
#pragma once

#include <stddef.h>

/* Every thread has a service. Only a container has the others, and only in Kubernetes the last two.
 * One set of these stands for one instance of a service: two replicas differ in their pods. */
#define LABEL_SERVICE "service"
#define LABEL_CONTAINER "container"
#define LABEL_IMAGE "image"
#define LABEL_POD "pod"
#define LABEL_NAMESPACE "namespace"

/* Longer values are cut, so that five of them fit into one stored string. */
#define LABEL_MAX_BYTES 255

struct label {
	const char *key;
	const char *value; /* Any bytes. If it is NULL or empty, the label is left out. */
};

/* Returns the labels as one string, in which each value is printable text. The caller g_free()s
 * it. */
char *labels_encode(const struct label labels[], size_t n_labels);
/* Returns a label's value as printable text, or NULL if it is absent. The caller g_free()s it. */
char *labels_get(const char *labels, const char *key);
/* Returns the name that tells a container from all others of its host, or NULL outside a container.
 * In Kubernetes, where replicas share a name, that is "NAMESPACE/POD/CONTAINER". The caller
 * g_free()s it. */
char *labels_get_container(const char *labels);

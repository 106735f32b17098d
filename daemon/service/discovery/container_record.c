#include "service/discovery/container_record.h"

#include <glib.h>
#include <jansson.h>
#include <string.h>

/* An environment may hold a NUL, and a limit may be a number above 2^63. */
#define LENIENT (JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL)
#define MAX_NAME_BYTES 1024
/* These bound the search for one container's entry in Podman's list. */
#define MAX_ENTRY_BYTES (64 << 10)
#define MAX_PARSES 32

/* The keys under which a Kubernetes runtime writes the names. */
struct pod_keys {
	const char *name, *image, *pod, *namespace, *type;
};

static const struct pod_keys containerd_keys = {
	.name = "io.kubernetes.cri.container-name",
	.image = "io.kubernetes.cri.image-name",
	.pod = "io.kubernetes.cri.sandbox-name",
	.namespace = "io.kubernetes.cri.sandbox-namespace",
	.type = "io.kubernetes.cri.container-type",
};

/* These are the kubelet's own labels, which CRI-O and cri-dockerd pass on. */
static const struct pod_keys kubelet_keys = {
	.name = "io.kubernetes.container.name",
	.image = "io.kubernetes.cri-o.ImageName",
	.pod = "io.kubernetes.pod.name",
	.namespace = "io.kubernetes.pod.namespace",
	.type = "io.kubernetes.cri-o.ContainerType",
};

void container_record_clear(struct container_record *r)
{
	g_free(r->name);
	g_free(r->image);
	g_free(r->pod);
	g_free(r->namespace);
	*r = (struct container_record){0};
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static char *copy(const char *name)
{
	return name && *name ? g_strndup(name, MAX_NAME_BYTES) : NULL;
}

static bool fill(struct container_record *r, const char *name, const char *image)
{
	r->name = copy(name);
	r->image = r->name ? copy(image) : NULL;
	return r->name;
}

/* `digest` ends with 64 hex digits, after "sha256:" or the like. Returns true, to be chained. */
static bool fill_image_id(struct container_record *r, const char *digest)
{
	const char *digits = strrchr(digest, ':') ? strrchr(digest, ':') + 1 : digest;
	if (strspn(digits, "0123456789abcdef") == CONTAINER_ID_DIGITS) {
		g_autofree char *start = g_strndup(digits, CONTAINER_SHORT_ID_DIGITS);
		r->image_id = g_ascii_strtoull(start, NULL, 16);
	}
	return true;
}

static bool fill_pod(struct container_record *r, const char *pod, const char *namespace,
		     const char *name, const char *image)
{
	if (!*pod || !*namespace || !fill(r, name, image))
		return false;
	r->pod = copy(pod);
	r->namespace = copy(namespace);
	return true;
}

static bool from_keys(const json_t *object, const struct pod_keys *keys, const char *image,
		      struct container_record *r)
{
	bool is_sandbox = g_str_equal(text_at(object, keys->type), "sandbox");
	return fill_pod(r, text_at(object, keys->pod), text_at(object, keys->namespace),
			is_sandbox ? CONTAINER_SANDBOX : text_at(object, keys->name),
			image ?: text_at(object, keys->image));
}

bool container_record_from_oci(const char *text, const struct container_id *id,
			       struct container_record *r)
{
	json_auto_t *spec = json_loads(text, LENIENT, NULL);
	const json_t *annotations = json_object_get(spec, "annotations");
	/* CRI-O copies a pod's own annotations here, so those under containerd's keys are only
	 * what the pod claims. */
	if (id->runtimes & CONTAINER_CRIO)
		return from_keys(annotations, &kubelet_keys, NULL, r) &&
		       fill_image_id(r, text_at(annotations, "io.kubernetes.cri-o.ImageRef"));
	return from_keys(annotations, &containerd_keys, NULL, r) ||
	       fill(r, text_at(annotations, "nerdctl/name"), NULL);
}

bool container_record_from_docker(const char *text, const struct container_id *id,
				  struct container_record *r)
{
	json_auto_t *container = json_loads(text, LENIENT, NULL);
	const json_t *config = json_object_get(container, "Config");
	const char *name = text_at(container, "Name"), *image = text_at(config, "Image");
	/* A container inherits its image's labels, so they alone do not make it a pod's. */
	return ((id->is_in_pod &&
		 from_keys(json_object_get(config, "Labels"), &kubelet_keys, image, r)) ||
		fill(r, name + (*name == '/'), image)) &&
	       fill_image_id(r, text_at(container, "Image"));
}

/* The list has all containers. To parse it for each new one would cost the square of their number,
 * so only the object around the id is parsed, which starts at one of the braces before it. */
static json_t *find_entry(const char *text, const char *digits)
{
	const char *end = text + strlen(text);
	unsigned n_parses = 0;
	for (const char *at = text; n_parses < MAX_PARSES && (at = strstr(at, digits)); at++) {
		const char *first = at - MIN(at - text, MAX_ENTRY_BYTES), *brace = at;
		for (n_parses++; n_parses < MAX_PARSES; n_parses++) {
			brace = memrchr(first, '{', (size_t)(brace - first));
			if (!brace)
				break;
			json_auto_t *entry = json_loadb(brace, MIN(end - brace, MAX_ENTRY_BYTES),
							LENIENT | JSON_DISABLE_EOF_CHECK, NULL);
			if (g_str_equal(text_at(entry, "id"), digits))
				return json_incref(entry);
			if (json_object_get(entry, "names")) /* Another one mentions the id. */
				break;
		}
	}
	return NULL;
}

bool container_record_from_podman(const char *text, const struct container_id *id,
				  struct container_record *r)
{
	json_auto_t *entry = find_entry(text, id->digits);
	json_auto_t *metadata = json_loads(text_at(entry, "metadata"), LENIENT, NULL);
	return fill(r, json_string_value(json_array_get(json_object_get(entry, "names"), 0)),
		    text_at(metadata, "image-name")) &&
	       fill_image_id(r, text_at(entry, "image"));
}

/* The name is POD_NAMESPACE_CONTAINER-ID.log, and none of the three may have an underscore. */
bool container_record_from_link(const char *text, const struct container_id *id,
				struct container_record *r)
{
	const char *dash = strrchr(text, '-');
	if (!dash || !g_str_has_prefix(dash + 1, id->digits) ||
	    !g_str_equal(dash + 1 + CONTAINER_ID_DIGITS, ".log"))
		return false;
	g_autofree char *names = g_strndup(text, (size_t)(dash - text));
	g_auto(GStrv) parts = g_strsplit(names, "_", 4);
	return g_strv_length(parts) == 3 && fill_pod(r, parts[0], parts[1], parts[2], NULL);
}

char *container_record_docker_root(const char *text)
{
	json_auto_t *settings = json_loads(text, LENIENT, NULL);
	const char *root = text_at(settings, "data-root");
	return g_path_is_absolute(root) ? g_strdup(root) : NULL;
}

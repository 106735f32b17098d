#include "service/discovery/container_id.h"

#include <glib.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/text/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define STATIC_POD_UID_DIGITS 32
#define POD_UID_BYTES 36

/* What stands before the id. The monitors "libpod-conmon-" and "crio-conmon-" are not listed. */
static const struct {
	const char *prefix;
	unsigned runtimes;
} forms[] = {
	{"", CONTAINER_DOCKER | CONTAINER_CONTAINERD},
	{"docker-", CONTAINER_DOCKER},
	{"libpod-", CONTAINER_PODMAN},
	{"libpod-payload-", CONTAINER_PODMAN}, /* With --cgroups=split, as Quadlet runs it. */
	{"cri-containerd-", CONTAINER_CONTAINERD},
	{"nerdctl-", CONTAINER_CONTAINERD},
	{"crio-", CONTAINER_CRIO},
};

/* A pod's cgroup is named after its UID, which is a UUID, or for a static pod a plain hash. */
static void find_pod(const char *path, struct container_id *id)
{
	for (const char *at = path; (at = strstr(at, "pod")); at++) {
		const char *uid = at + strlen("pod");
		size_t length = strspn(uid, HEX_DIGITS "-_");
		if (length != POD_UID_BYTES && length != STATIC_POD_UID_DIGITS)
			continue;
		id->is_in_pod = true;
		id->is_in_static_pod = length == STATIC_POD_UID_DIGITS;
	}
}

/* Only the outermost slice counts, since a user can make others beneath it. */
static uid_t find_user(const char *path)
{
	static const char slice[] = "/user.slice/user-";
	const char *at = strstr(path, slice);
	if (!at)
		return 0;
	char *end;
	unsigned long uid = strtoul(at + strlen(slice), &end, 10);
	return g_str_has_prefix(end, ".slice/") && uid < UINT32_MAX ? (uid_t)uid : 0;
}

bool container_id_parse(const char *path, struct container_id *ret)
{
	/* A runtime that is asked for a scope but does not use systemd makes the folder
	 * "SLICE:PREFIX:ID". */
	const char *last = text_base_name(path), *colon = strchr(last, ':');
	g_autofree char *name = g_strdelimit(g_strdup(colon ? colon + 1 : last), ":", '-');
	if (g_str_has_suffix(name, ".scope"))
		*strrchr(name, '.') = '\0';

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		if (!g_str_has_prefix(name, forms[i].prefix))
			continue;
		const char *digits = name + strlen(forms[i].prefix);
		if (strspn(digits, HEX_DIGITS) != CONTAINER_ID_DIGITS ||
		    digits[CONTAINER_ID_DIGITS])
			continue;
		*ret = (struct container_id){.runtimes = forms[i].runtimes,
					     .user = find_user(path)};
		memcpy(ret->digits, digits, sizeof(ret->digits));
		find_pod(path, ret);
		return true;
	}
	return false;
}

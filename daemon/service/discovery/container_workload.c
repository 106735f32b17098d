/* The controllers' rules are:
 *
 *   Deployment       NAME-HASH-xxxxx
 *   CronJob          NAME-TIME-xxxxx
 *   DaemonSet, Job   NAME-xxxxx
 *   StatefulSet      NAME-N
 *
 * The five random characters follow at most 58 others, so a long name loses the end of its hash or
 * time, and the dash after that. */
#include "service/discovery/container_workload.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* Kubernetes leaves out vowels and the digits that look like them, so that no words come up. */
#define RANDOM_CHARACTERS "bcdfghjklmnpqrstvwxz2456789"
/* A hash is a 32-bit number in decimal, with each digit replaced by one of the above. */
#define HASH_CHARACTERS "456789bcdf"
#define N_RANDOM 5
#define MAX_GENERATED_BYTES 63
#define MAX_HASH_BYTES 10
/* A CronJob's time counts minutes since 1970, and in old versions seconds. */
#define MIN_TIME_DIGITS 8

static bool consists_of(const char *text, const char *characters, size_t min_bytes)
{
	size_t length = strspn(text, characters);
	return !text[length] && length >= min_bytes;
}

static bool is_hash_or_time(const char *word, bool is_cut)
{
	return strlen(word) <= MAX_HASH_BYTES &&
	       (consists_of(word, HASH_CHARACTERS, is_cut ? 1 : N_RANDOM) ||
		consists_of(word, G_CSET_DIGITS, is_cut ? 1 : MIN_TIME_DIGITS) ||
		consists_of(word, RANDOM_CHARACTERS, MIN_TIME_DIGITS));
}

/* Returns the dash before the last word, or NULL if there is only one word. */
static char *last_dash(char *name)
{
	char *dash = strrchr(name, '-');
	return dash == name ? NULL : dash;
}

char *container_workload_of_pod(const char *pod)
{
	char *name = g_strdup(pod);
	size_t length = strlen(name);
	char *random = length > N_RANDOM + 1 ? name + length - N_RANDOM : NULL;
	bool is_cut = length == MAX_GENERATED_BYTES && random[-1] != '-';
	bool is_generated = random && consists_of(random, RANDOM_CHARACTERS, N_RANDOM) &&
			    (is_cut || random[-1] == '-');
	if (is_generated)
		random[is_cut ? 0 : -1] = '\0';

	char *dash = last_dash(name);
	if (dash && (is_generated ? is_hash_or_time(dash + 1, is_cut)
				  : consists_of(dash + 1, G_CSET_DIGITS, 1)))
		*dash = '\0';
	return name;
}

char *container_workload_of_static_pod(const char *pod, char *const nodes[])
{
	for (char *const *node = nodes; *node; node++) {
		/* The kubelet lowers the host's name, and either may lack the domain. */
		g_autofree char *host = g_ascii_strdown(*node, (gssize)strcspn(*node, "."));
		size_t length = strlen(host);
		for (const char *dash = pod + strlen(pod); length && dash > pod; dash--)
			if (*dash == '-' && g_str_has_prefix(dash + 1, host) &&
			    (!dash[1 + length] || dash[1 + length] == '.'))
				return g_strndup(pod, (size_t)(dash - pod));
	}
	return g_strdup(pod);
}

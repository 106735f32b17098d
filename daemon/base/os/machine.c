#include "base/os/machine.h"

#include <fcntl.h>
#include <string.h>

#include "base/os/file.h"

#define PURPOSE "profd"
#define TAG_HEX_DIGITS 12

/* The id is hashed because machine-id(5) asks that it not leave the machine, and a saved file
 * may. */
static uint64_t compute_tag(void)
{
	g_autofree char *id = NULL;
	file_read(AT_FDCWD, "/etc/machine-id", 4096, &id, NULL);
	const char *key = id && *id ? id : g_get_host_name();
	g_autofree char *hash = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key,
							  strlen(key), PURPOSE, -1);
	hash[TAG_HEX_DIGITS] = '\0';
	return g_ascii_strtoull(hash, NULL, 16) ?: 1;
}

uint64_t machine_tag(void)
{
	static gsize tag;
	if (g_once_init_enter(&tag))
		g_once_init_leave(&tag, compute_tag());
	return tag;
}

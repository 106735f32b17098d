/* The rules for a target's name. The name becomes part of a folder's name, so few characters are
 * allowed in it. */
#pragma once

#include <stdbool.h>

#define TARGET_NAME_MAX 128
#define TARGET_NAME_RULE \
	"up to 128 letters, digits and the characters _ . @ : + -, not starting with . or -"

bool target_name_valid(const char *name);
/* Returns "web" for "web.service", or NULL for a name without that suffix. The caller g_free()s the
 * result. */
char *target_name_of_service(const char *unit);

#include "base/text/target_name.h"

#include <glib.h>
#include <string.h>

bool target_name_valid(const char *name)
{
	size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.@:+-");
	return length > 0 && length <= TARGET_NAME_MAX && !name[length] && !strchr(".-", name[0]);
}

char *target_name_of_service(const char *unit)
{
	static const char suffix[] = ".service";
	return g_str_has_suffix(unit, suffix) ? g_strndup(unit, strlen(unit) - strlen(suffix))
					      : NULL;
}

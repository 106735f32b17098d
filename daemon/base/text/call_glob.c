#include "base/text/call_glob.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

#include "base/text/text.h"

static bool matches(const char *glob, const char *text)
{
	return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

bool call_glob_matches(const char *glob, const char *name, const char *source, const char *object)
{
	if (matches(glob, name))
		return true;
	const char *colon = strchr(glob, ':');
	if (!colon || colon[1] == ':' || !matches(colon + 1, name))
		return false;
	g_autofree char *file = g_strndup(glob, colon - glob);
	return matches(file, text_base_name(source)) || matches(file, text_base_name(object));
}

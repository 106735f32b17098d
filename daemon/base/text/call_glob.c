#include "base/text/call_glob.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

static bool matches(const char *glob, const char *text)
{
	return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

static bool matches_file(const char *glob, const char *path)
{
	const char *slash = strrchr(path, '/');
	return matches(glob, slash ? slash + 1 : path);
}

bool call_glob_matches(const char *glob, const char *name, const char *source, const char *object)
{
	if (matches(glob, name))
		return true;
	const char *colon = strchr(glob, ':');
	if (!colon || colon[1] == ':' || !matches(colon + 1, name))
		return false;
	g_autofree char *file = g_strndup(glob, colon - glob);
	return matches_file(file, source) || matches_file(file, object);
}

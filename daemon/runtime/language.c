#include "runtime/language.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

bool language_matches(const char *const *globs, const char *text)
{
	/* Each function of a profile comes here, and few get past a glob's plain start. */
	for (; globs && *globs; globs++)
		if (strncmp(*globs, text, strcspn(*globs, "*?[\\")) == 0 &&
		    fnmatch(*globs, text, 0) == 0)
			return true;
	return false;
}

const struct language *language_find(const char *name)
{
	for (const struct language *const *l = languages; *l; l++)
		if (g_str_equal((*l)->name, name))
			return *l;
	return NULL;
}

const struct language *language_find_only(const char *frames)
{
	if (!g_str_has_suffix(frames, "_only"))
		return NULL;
	g_autofree char *name = g_strndup(frames, strlen(frames) - strlen("_only"));
	return language_find(name);
}

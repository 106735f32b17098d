#include "runtime/language.h"

#include <glib.h>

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

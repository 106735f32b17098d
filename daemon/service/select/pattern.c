#include "service/select/pattern.h"

#include <fnmatch.h>

#include "base/text/parse.h"
#include "service/discovery/container_id.h"

#define MAX_NEAREST 3

static bool matches(const char *glob, const char *text, int flags)
{
	return g_str_equal(glob, text) || fnmatch(glob, text, FNM_NOESCAPE | flags) == 0;
}

static const char *last_part(const char *name)
{
	return strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
}

const char *pattern_name_of(enum selector_kind kind, const char *path)
{
	if (kind == SELECT_CGROUP)
		return path;
	/* systemd puts "_" before a name that could clash with a controller's file. */
	const char *name = last_part(path);
	return selector_has_unit_suffix(name) ? name + (name[0] == '_') : NULL;
}

/* A slice holds other units, so a glob such as "sys*" would select far more than it was meant to.
 */
static bool matches_unit(const char *glob, const char *unit)
{
	if (g_str_has_suffix(unit, ".slice") && !g_str_has_suffix(glob, ".slice"))
		return false;
	g_autofree char *as_service = g_strconcat(glob, ".service", NULL);
	return matches(glob, unit, 0) || matches(as_service, unit, 0);
}

bool pattern_matches_name(const struct selector *s, const char *name)
{
	if (!name)
		return false;
	if (s->kind == SELECT_UNIT)
		return matches_unit(s->value, name);
	/* To fnmatch(), "/" has a last part, which is empty and which a star would match. */
	return !g_str_equal(name, "/") && matches(s->value, name, FNM_PATHNAME);
}

static bool matches_id(const char *typed, const char *path)
{
	struct container_id id;
	return strlen(typed) >= CONTAINER_SHORT_ID_DIGITS && container_id_parse(path, &id) &&
	       g_str_has_prefix(id.digits, typed);
}

bool pattern_matches_container(const struct selector *s, const struct instance *instance)
{
	if (instance->kind != INSTANCE_CONTAINER)
		return false;
	if (strchr(s->value, '/'))
		return matches(s->value, instance->service, FNM_LEADING_DIR);
	return matches(s->value, instance->service, 0) ||
	       matches(s->value, last_part(instance->service), 0) ||
	       matches_id(s->value, instance->path);
}

bool pattern_covers(const struct selector *s, const struct instance *instance)
{
	if (s->kind == SELECT_CONTAINER) {
		while (instance && !pattern_matches_container(s, instance))
			instance = instance->outer;
		return instance;
	}
	g_autofree char *path = g_strdup(instance->path);
	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0')
		if (pattern_matches_name(s, pattern_name_of(s->kind, path)))
			return true;
	return false;
}

char *pattern_nearest(const struct selector *s, const GPtrArray *names)
{
	/* Last parts are compared, since whole paths are all alike, and the mistake is often in the
	 * parts before. */
	g_auto(GStrv) pieces = g_strsplit_set(last_part(s->value), "*?[]", -1);
	g_autofree char *word = g_strjoinv("", pieces);
	if (selector_has_unit_suffix(word))
		*strrchr(word, '.') = '\0';
	g_auto(GStrv) stems = g_new0(char *, names->len + 1);
	for (guint i = 0; i < names->len; i++) {
		stems[i] = g_strdup(last_part(names->pdata[i]));
		if (selector_has_unit_suffix(stems[i]))
			*strrchr(stems[i], '.') = '\0';
	}

	g_autoptr(GString) text = g_string_new(NULL);
	for (int n = 0; n < MAX_NEAREST && *word; n++) {
		const char *nearest = parse_nearest(word, (const char *const *)stems);
		for (guint i = 0; i < names->len; i++) {
			if (stems[i] != nearest)
				continue;
			g_string_append_printf(text, "%s%s", n ? ", " : "",
					       (char *)names->pdata[i]);
			stems[i][0] = '\0';
		}
	}
	return text->len ? g_strdup(text->str) : NULL;
}

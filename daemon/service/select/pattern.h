/* What a selector with a glob matches. A backslash in a glob is an ordinary character, because unit
 * names have escapes such as \x2d. Any thread may call these functions. */
#pragma once

#include "service/discovery/instance.h"
#include "service/select/selector_value.h"

/* Returns the name by which a unit or cgroup selector knows the cgroup at `path`, as a part of
 * `path`. For a unit selector, it is NULL if the cgroup is no unit's. */
const char *pattern_name_of(enum selector_kind kind, const char *path);
/* Returns whether a unit or cgroup selector matches that name, which may be NULL. */
bool pattern_matches_name(const struct selector *s, const char *name);
/* Returns whether a container selector matches the instance. */
bool pattern_matches_container(const struct selector *s, const struct instance *instance);
/* Returns whether the instance is at or beneath a match, for any of the three kinds. */
bool pattern_covers(const struct selector *s, const struct instance *instance);
/* Returns up to three of the names that come near to matching, joined by commas, or NULL. The
 * caller g_free()s it. */
char *pattern_nearest(const struct selector *s, const GPtrArray *names);

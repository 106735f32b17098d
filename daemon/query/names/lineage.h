/* Makes one function of its versions, where a range has a deploy in it.
 *
 * The namer takes a function that moved for a new one. Leaving its place out of its identity would
 * be simpler, but would add up two lambdas, or two static functions of one name. Nor can the namer
 * decide as it goes: which is which shows only when all of them have been met. */
#pragma once

#include "query/names/sightings.h"

/* Each returns what functions must share to be versions of one. The caller g_free()s it. */
char *lineage_native_key(const char *name, const char *object_name);
char *lineage_script_key(enum function_kind kind, const char *name, const char *file);

/* After the last sample, and before costs are added up. The frames of each older version become
 * frames of the newest, with their lines moved as far as the function's first line was. */
void lineage_join(struct profile *p, const struct sightings *s);

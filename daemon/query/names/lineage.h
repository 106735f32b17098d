/* Joins the versions of a function into one, for a range that includes a deploy.
 *
 * The namer identifies a function partly by its file and its first line or address, so it takes a
 * function that moved for a new one. Leaving the position out of the identity would be simpler, but
 * would add up two lambdas, or two static functions of one name. Nor can the namer decide as it
 * goes, because which is which shows only when all of them have been seen.
 *
 * So the namer gives a function a key, which leaves out whatever may change between versions.
 * Functions with equal keys are called namesakes. After loading, namesakes.h decides which of them
 * are versions of the same function, and this module moves their frames to the newest version. */
#pragma once

#include "query/names/sightings.h"

/* Each returns a function's key, which all its versions share. The first is for native code, and
 * the second for interpreted and JIT code. The caller g_free()s the key. */
char *lineage_native_key(const char *name, const char *object_name);
char *lineage_script_key(const struct function *f);

/* Call this after the last sample, and before profile_add_up(). The frames of each older version
 * become frames of the newest. Their lines shift by as much as the function's first line did. */
void lineage_join(struct profile *p, const struct sightings *s);

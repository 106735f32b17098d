/* A selector says which processes a target records. */
#pragma once

#include <jansson.h>

#include "config/settings.h"

struct selector {
	enum selector_kind kind;
	char *value; /* The normalized value, or NULL if there is no selector. */
	char *birth; /* For a pid: tells its process from a later one with that pid. May be NULL. */
};

bool selector_equal(const struct selector *a, const struct selector *b);
/* Returns the selector in the JSON form of the socket's interface, or JSON null if there is no
 * selector. */
json_t *selector_json(const struct selector *s);

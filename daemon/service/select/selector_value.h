/* A selector says which processes a target records. */
#pragma once

#include <jansson.h>

#include "config/settings.h"

struct selector {
	enum selector_kind kind;
	char *value; /* Normalized. NULL: there is no selector. */
	char *birth; /* Or NULL. */
};

bool selector_equal(const struct selector *a, const struct selector *b);
/* As the socket has it; null if there is none. */
json_t *selector_json(const struct selector *s);

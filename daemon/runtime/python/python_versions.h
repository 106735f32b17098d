/* The versions of CPython whose frames we can read. */
#pragma once

#include <stdbool.h>

#include "bpf/runtime/python/python_records.h"
#include "runtime/python/python_facts.h"

/* Used in the note that tells the user about an unsupported version. */
#define PYTHON_KNOWN_VERSIONS "3.8 to 3.15"

/* Finds the layout of a build. Returns false for a version that is not supported. */
bool python_versions_find(const struct python_facts *facts, struct python_layout *ret);
/* Returns whether the build is an alpha or a beta. Those are not supported, since their layouts
 * still change. */
bool python_is_preview(const struct python_facts *facts);

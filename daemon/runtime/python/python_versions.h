/* The versions of CPython whose frames we can read. */
#pragma once

#include <stdbool.h>

#include "bpf/runtime/python/python_records.h"
#include "runtime/python/python_facts.h"

/* For the note about any other. */
#define PYTHON_KNOWN_VERSIONS "3.8 to 3.15"

/* False for a version that the table lacks. */
bool python_versions_find(const struct python_facts *facts, struct python_layout *ret);
/* An alpha or a beta. No row covers those, since their layouts still change. */
bool python_is_preview(const struct python_facts *facts);
bool python_is_free_threaded(const struct python_facts *facts);

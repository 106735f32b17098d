/* Decides which builds of V8 can be read, and gives their layouts. */
#pragma once

#include "bpf/runtime/v8/v8_records.h"
#include "runtime/v8/v8_facts.h"

/* Fills in the layouts in *ret and returns NULL, or returns why the build cannot be read: a note
 * for the user, which the caller g_free()s. */
char *v8_versions_find(const struct v8_facts *facts, struct v8_process *ret);

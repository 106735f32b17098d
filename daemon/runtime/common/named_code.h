/* Decodes the records of the walkers that describe a function by its names
 * (bpf/runtime/named_records.h). */
#pragma once

#include "runtime/runtime.h"

/* The texts are the process's bytes, up to the first zero. The runtime may change or replace them.
 */
struct named_parts {
	char *owner, *name, *file;
	uint32_t kind;
};

/* Returns the name that is shown. The caller g_free()s it. */
typedef char *named_spell_fn(struct named_parts *parts);

/* These three do the work of a struct runtime's decode(), clear_code() and expand(). */
struct runtime_code *named_code_decode(struct cursor *record, const struct language *language,
				       named_spell_fn *spell);
void named_code_clear(void *code);
uint32_t named_code_expand(const struct runtime_code *code, int32_t place,
			   struct user_frame *frames, uint32_t room);

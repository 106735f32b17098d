/* Turns the walker's descriptions of V8's functions and code into frames. */
#pragma once

#include "runtime/v8/code/v8_piece.h"

/* Returns a reference to the piece with that id, or NULL, as code_catalog_hold() does. */
typedef struct runtime_code *v8_hold_fn(const struct code_catalog *catalog,
					const struct runtime *runtime, uint64_t id);

/* These do the work of decode(), clear_code() and expand() (runtime/runtime.h) for every kind of
 * record but a script's. */
struct runtime_code *v8_code_decode(struct cursor *record, const struct code_catalog *catalog,
				    v8_hold_fn *hold);
void v8_code_clear(void *code);
uint32_t v8_code_expand(const struct runtime_code *code, int32_t place, struct user_frame *frames,
			uint32_t room);

/* Returns whether `test` holds for the script of any function that the code's frames may name. */
bool v8_code_any_script(const struct runtime_code *code,
			bool (*test)(const struct v8_source *script, void *data), void *data);

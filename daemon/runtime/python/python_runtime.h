/* Declarations shared by the files that implement CPython's struct runtime. */
#pragma once

#include "bpf/runtime/python/python_records.h"
#include "runtime/python/python_facts.h"
#include "runtime/runtime.h"

extern const struct language python_language;
extern const struct runtime python_runtime;
extern const struct runtime_entry_probe python_entry_probe;

/* One build of CPython. The anchor of its file is the start of the evaluation function. */
struct python_build {
	struct python_facts facts;
	struct python_layout layout;
};

static inline const struct python_build *python_build_of(const struct runtime_file *file)
{
	return (const struct python_build *)file->own;
}

/* python_code_objects.c */
struct runtime_code *python_decode(struct cursor *record, const struct code_catalog *catalog);
void python_clear_code(void *code);
uint32_t python_expand(const struct runtime_code *code, int32_t place, struct user_frame *frames,
		       uint32_t room);

/* python_waiting.c */
struct runtime_ref python_walk_waiting(const struct runtime_entry *process, uint64_t salt,
				       const struct waiting_stack *thread);

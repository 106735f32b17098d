/* What profd-elf finds out about a file that holds a CPython interpreter. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PYTHON_MAX_EVAL_PARTS 4

struct python_facts {
	/* As PY_VERSION_HEX, though the micro number may be missing; or PYTHON_VERSION_OLD before
	 * 3.8; or PYTHON_VERSION_UNKNOWN. 0 if the file holds no interpreter. */
	uint64_t version;
	/* The file is stripped, and something was not found by its content. The rest is then 0. */
	uint64_t is_incomplete;
	/* The ranges of file offsets of the evaluation function and of the cold parts that the
	 * compiler split from it. Unused entries are empty. */
	struct python_part {
		uint64_t start, end;
	} eval[PYTHON_MAX_EVAL_PARTS];
	/* The addresses of _PyRuntime and PyCode_Type, relative to the evaluation function. */
	uint64_t runtime_from_eval, code_type_from_eval;
	uint64_t runtime_size;
	uint64_t runtime_start[16]; /* The first words of _PyRuntime, as they are in the file. */
};

#define PYTHON_VERSION(major, minor) ((major) << 24 | (minor) << 16)
#define PYTHON_VERSION_OLD 1
#define PYTHON_VERSION_UNKNOWN 2

#define PYTHON_DEBUG_COOKIE "xdebugpy"

/* From 3.13, _PyRuntime begins with a table of offsets for debuggers. The offsets into the
 * runtime's and the interpreter's state are taken from there, because patch releases rearrange
 * those structs. This enum gives the indexes of the table's words. */
enum debug_word {
	DEBUG_COOKIE = 0,
	DEBUG_FREE_THREADED = 2,
	DEBUG_RUNTIME_SIZE = 3,
	DEBUG_INTERPRETERS = 5,
	DEBUG_NEXT = 8,
	DEBUG_THREADS = 9,
};

static inline bool python_has_debug_offsets(const struct python_facts *facts)
{
	return memcmp(&facts->runtime_start[DEBUG_COOKIE], PYTHON_DEBUG_COOKIE, 8) == 0;
}

static inline bool python_is_free_threaded(const struct python_facts *facts)
{
	return python_has_debug_offsets(facts) && facts->runtime_start[DEBUG_FREE_THREADED];
}

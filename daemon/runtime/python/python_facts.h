/* What profd-elf finds out about a file that holds a CPython interpreter. */
#pragma once

#include <stdint.h>

#define PYTHON_MAX_EVAL_PARTS 4

struct python_facts {
	/* As PY_VERSION_HEX. Before 3.11 only the major and minor numbers are known, and before 3.8
	 * it is PYTHON_VERSION_OLD. 0 if the file holds no interpreter. */
	uint64_t version;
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

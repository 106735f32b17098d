/* One build of CPython: the program or library that holds the interpreter. */
#pragma once

#include "runtime/python/python_versions.h"
#include "track/elf_client/elf_job.h"

/* An interpreter takes several times this. Most libraries take less, and so start no helper. */
#define PYTHON_BUILD_MIN_BYTES (1 << 20)

/* Never changes once it is made. */
struct python_build {
	struct python_facts facts;
	struct python_layout layout;
	char note[160]; /* Why its frames cannot be read, for the user; or "". */
};

/* Asks profd-elf, so it belongs on a worker thread. NULL if the file holds no interpreter. */
struct python_build *python_build_find(const struct elf_options *options, int fd);
struct python_build *python_build_new(const struct python_facts *facts);
struct python_build *python_build_ref(struct python_build *b);
void python_build_unref(struct python_build *b);

/* Whether that offset in the file is in the function that runs bytecode. */
bool python_build_evaluates(const struct python_build *b, uint64_t offset);

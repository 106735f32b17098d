/* An examiner is a runtime's part of profd-elf. It recognizes the runtime's program or library by
 * its content, whatever the file is called, and gathers the facts that the daemon needs about
 * it. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/shared/runtime_records.h"

/* Takes the name of the code from `start` to `end`, which are the file's virtual addresses. */
typedef void examiner_name_fn(void *data, const char *name, uint64_t start, uint64_t end);

struct examiner {
	size_t facts_size;
	/* Returns whether the file is the runtime's, and if so fills in `facts`, which start as
	 * zeros. The file may be hostile. */
	bool (*examine)(Elf *elf, void *facts);
	/* Optional: names what it can of a stripped file's code, if the file is the runtime's. */
	void (*name_code)(Elf *elf, examiner_name_fn *add, void *data);
};

/* Indexed by runtime number. NULL for a runtime that has no files. */
extern const struct examiner *const examiners[MAX_RUNTIMES];

/* An examiner is a runtime's part of profd-elf. It recognizes the runtime's program or library by
 * its content, whatever the file is called, and gathers the facts that the daemon needs about
 * it. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>

#include "bpf/shared/runtime_records.h"

struct examiner {
	size_t facts_size;
	/* Returns whether the file is the runtime's, and if so fills in `facts`, which start as
	 * zeros. The file may be hostile. */
	bool (*examine)(Elf *elf, void *facts);
};

/* Indexed by runtime number. NULL for a runtime that has no files. */
extern const struct examiner *const examiners[MAX_RUNTIMES];

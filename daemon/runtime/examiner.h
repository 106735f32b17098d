/* A runtime's part in profd-elf: it recognises the runtime's own program or library by its content,
 * whatever the file is called, and gathers what the daemon needs to know of it. */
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

/* By the runtimes' numbers. NULL for one that has no files. */
extern const struct examiner *const examiners[MAX_RUNTIMES];

/* Finds out whether an ELF file contains one of the language runtimes, and holds what is known
 * about that runtime in a reference-counted struct runtime_file. */
#pragma once

#include "runtime/runtime.h"
#include "track/elf_client/elf_job.h"

/* Asks profd-elf, so it belongs on a worker thread. Returns NULL if the file contains no
 * runtime. */
struct runtime_file *runtime_file_find(const struct elf_options *options, int fd,
				       const struct foreign_info *info);
/* Makes a runtime_file from the `facts` that the runtime's examiner found in the file. */
struct runtime_file *runtime_file_new(const struct runtime *runtime, const void *facts);

struct runtime_file *runtime_file_ref(struct runtime_file *file);
void runtime_file_unref(struct runtime_file *file);

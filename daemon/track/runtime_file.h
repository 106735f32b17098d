/* Finds out whether a file holds one of the runtimes, and keeps what is known of it. */
#pragma once

#include "runtime/runtime.h"
#include "track/elf_client/elf_job.h"

/* Whether any runtime's files can be that small. */
bool runtime_file_may_be(uint64_t size);
/* Asks profd-elf, so it belongs on a worker thread. NULL if the file holds no runtime. */
struct runtime_file *runtime_file_find(const struct elf_options *options, int fd);
/* `facts` are those of the runtime's examiner. */
struct runtime_file *runtime_file_new(const struct runtime *runtime, const void *facts);

struct runtime_file *runtime_file_ref(struct runtime_file *file);
void runtime_file_unref(struct runtime_file *file);

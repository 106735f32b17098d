/* Works out which probes count the functions that some globs name. Sandboxed helpers read the
 * symbols and the code; this checks what they say. Making a plan blocks. */
#pragma once

#include "bpf/shared/call_records.h"
#include "runtime/runtime.h"
#include "track/elf_client/elf_job.h"

/* A file that the target maps. */
struct call_file {
	struct object_id id;
	char *path;
	uint64_t inode;
	int fd, root_fd;
	struct foreign_info info;
};

/* The ELF files that the processes, an array of uint32_t, map. -E2BIG past CALL_MAX_FILES.
 * *ret_unread is NULL, or a sentence on the first that trouble has kept from being read. The caller
 * frees both, also after an error. */
#define CALL_MAX_FILES 512
int call_files_find(const GArray *pids, GArray **ret, char **ret_unread);

struct call_probe {
	const struct call_file *file;
	char *name;
	uint64_t entry, offset;
	bool is_stepped, is_also_inlined;
	uint64_t semaphore; /* Not 0 for an interpreter's probe, which counts all its functions. */
	struct entry_probe interpreter;
};

struct call_plan {
	char **globs;
	bool is_native_only;
	const struct language *only; /* If it is set, no other functions are counted. */
	char *unread;                /* From call_files_find(). */

	GArray *probes;                    /* struct call_probe, at most CALLS_MAX_PROBES. */
	const struct runtime *interpreter; /* One whose probes are among those, or NULL. */
	GPtrArray *warnings; /* Sentences on what matches, or might, and is not counted. */
};

static inline const struct call_probe *call_plan_probe(const struct call_plan *plan, guint index)
{
	return &g_array_index(plan->probes, struct call_probe, index);
}

/* Fills in the plan's second half. The files' symbols have been saved in symbols_fd. If nothing can
 * be counted, or too much, *ret_error says why; the caller g_free()s it. */
int call_plan_make(struct call_plan *plan, const struct elf_options *options, const GArray *files,
		   int symbols_fd, char **ret_error);
void call_plan_clear(struct call_plan *plan);

/* For call_plan_make(): adds the probes of the interpreter in that file, if it holds one, or a
 * warning that says why there are none. */
void call_plan_add_interpreter(struct call_plan *plan, const struct elf_options *options,
			       const struct call_file *file);
void call_plan_warn(struct call_plan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Works out which uprobes are needed to count the calls of the functions that match some globs.
 * Sandboxed helpers read the symbols and the machine code, and this module checks their answers.
 * Making a plan blocks, so it belongs on a worker thread. */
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

/* Lists, as struct call_file, the ELF files that the processes in `pids` (an array of uint32_t)
 * map. Returns -E2BIG if there are more than CALL_MAX_FILES. *ret_unread is a sentence about the
 * first file that a transient error kept from being read, or NULL. The caller frees both results,
 * even after an error. */
#define CALL_MAX_FILES 512
int call_files_find(const GArray *pids, GArray **ret, char **ret_unread);

struct call_probe {
	const struct call_file *file;
	char *name;
	/* The file offsets of the function's entry and of the probe. */
	uint64_t entry, offset;
	bool is_stepped, is_also_inlined;
	/* Nonzero for an interpreter's static probe, which counts all interpreted functions. */
	uint64_t semaphore;
	struct entry_probe interpreter;
};

struct call_plan {
	char **globs;
	bool is_native_only;
	/* If this is set, only this language's functions are counted. */
	const struct language *only;
	char *unread; /* The warning from call_files_find(), or NULL. */

	GArray *probes;                    /* struct call_probe, at most CALLS_MAX_PROBES. */
	const struct runtime *interpreter; /* A runtime that has probes in `probes`, or NULL. */
	/* Sentences about functions that match, or might, but are not counted. */
	GPtrArray *warnings;
};

static inline const struct call_probe *call_plan_probe(const struct call_plan *plan, guint index)
{
	return &g_array_index(plan->probes, struct call_probe, index);
}

/* Fills in the plan's `probes`, `interpreter` and `warnings`; the caller sets the other fields. The
 * symbol files of `files` must already be in the folder symbols_fd. If nothing can be counted, or
 * too many functions match, *ret_error says why, and the caller g_free()s it. */
int call_plan_make(struct call_plan *plan, const struct elf_options *options, const GArray *files,
		   int symbols_fd, char **ret_error);
void call_plan_clear(struct call_plan *plan);

/* Used by call_plan_make(). If the file holds an interpreter, this adds its probes, or a warning
 * that says why there are none. */
void call_plan_add_interpreter(struct call_plan *plan, const struct elf_options *options,
			       const struct call_file *file);
void call_plan_warn(struct call_plan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);

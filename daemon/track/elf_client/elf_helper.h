/* Runs one of the sandboxed helpers (profd-elf, profd-debuginfod or profd-match), and waits for it
 * to exit. */
#pragma once

#include "track/elf_client/elf_job.h"
#include "track/elf_client/elf_protocol.h"

struct elf_helper {
	const char *program;
	const char *job;
	const char *const *arguments; /* A NULL-terminated list, or NULL for no arguments. */
	int input_fd, debug_fd, alt_fd, package_fd, bundle_fd;
	size_t max_output_bytes;
	uint64_t *cpu_ns; /* If set, the CPU time that the helper has used is added to it. */
};

/* Describes a job for profd-elf that has one input file and no debug files. */
struct elf_helper elf_helper_make(const char *job, int input_fd, size_t max_output_bytes);

/* Runs the helper with its output going to output_fd, which must be an empty file. Returns 0, the
 * helper's own error, -ETIME if it took too long, -ETIMEDOUT if an input's mount has stalled,
 * -EFAULT if it crashed, or -ECANCELED. */
int elf_helper_run(const struct elf_options *options, const struct elf_helper *helper,
		   int output_fd);
/* Like elf_helper_run(), but returns the output in memory. */
int elf_helper_read(const struct elf_options *options, const struct elf_helper *helper,
		    GBytes **ret);
/* Runs a job whose answer is short and depends only on the file. The answer is cached, and so is a
 * failure that the file is to blame for. `info` describes the file, or is NULL if that is not known
 * yet. */
int elf_helper_ask(const struct elf_options *options, const char *job, int fd,
		   const struct foreign_info *info, GBytes **ret);

bool elf_helper_is_cancelled(const struct elf_options *options);

/* Returns whether the same input would fail again. Other errors, such as a full disk, may be
 * temporary. */
bool elf_helper_blames_input(int error);
/* Returns a description of a helper's error, for the log. */
const char *elf_helper_error(int error);

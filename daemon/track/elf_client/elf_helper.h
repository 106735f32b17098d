/* Runs profd-elf and profd-debuginfod, and waits for them. */
#pragma once

#include "track/elf_client/elf_job.h"
#include "track/elf_client/elf_protocol.h"

struct elf_helper {
	const char *program;
	const char *job;
	const char *const *arguments; /* Ends with NULL, or is NULL. */
	int input_fd, debug_fd, alt_fd;
	size_t max_output_bytes;
};

/* A job for profd-elf with no further files. */
struct elf_helper elf_helper_make(const char *job, int input_fd, size_t max_output_bytes);

/* The output is an empty file. Returns the helper's own error, -ETIME if it took too long,
 * -ETIMEDOUT if an input's mount has stalled, -EFAULT if it crashed, or -ECANCELED. */
int elf_helper_run(const struct elf_options *options, const struct elf_helper *helper,
		   int output_fd);
/* The same, with the output in memory. */
int elf_helper_read(const struct elf_options *options, const struct elf_helper *helper,
		    GBytes **ret);
/* The short answer of a job that depends on nothing but the file. It is remembered. */
int elf_helper_ask(const struct elf_options *options, const char *job, int fd, GBytes **ret);

bool elf_helper_is_cancelled(const struct elf_options *options);

/* Whether the same input would fail again. Other errors, such as a full disk, may pass. */
bool elf_helper_blames_input(int error);
/* Why a helper failed, for the log. */
const char *elf_helper_error(int error);

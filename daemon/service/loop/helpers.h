/* Holds what the daemon needs to start its helper programs: the unprivileged account that they run
 * as, the options of profd-elf, and a descriptor that cancels their jobs. */
#pragma once

#include "config/settings.h"
#include "track/elf_client/elf_job.h"

struct helpers {
	struct credentials credentials;
	const struct credentials *run_as; /* NULL unless the daemon is root. */
	int cancel_fd;
	struct elf_options *options;
};

/* If the daemon is root, this also switches it to the group that may read profiles, so that its
 * files and helpers get that group. On failure *ret_error says why; the caller g_free()s it. */
int helpers_init(struct helpers *h, const struct settings *settings, char **ret_error);
void helpers_clear(struct helpers *h);
void helpers_configure(struct helpers *h, const struct settings *settings);
/* Cancels the ELF jobs that are running. Later jobs, and all later reads of profiled programs'
 * files, fail. */
void helpers_cancel(struct helpers *h);

/* Returns a reference to the current options, for one job. A reload creates new options and leaves
 * these unchanged. */
struct elf_options *helpers_take_options(struct helpers *h);
void helpers_drop_options(struct elf_options *options);

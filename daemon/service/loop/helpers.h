/* Who the daemon's helper programs run as, and what they are told. */
#pragma once

#include "config/settings.h"
#include "track/elf_client/elf_job.h"

struct helpers {
	struct credentials credentials;
	const struct credentials *run_as; /* NULL unless the daemon is root. */
	int cancel_fd;
	struct elf_options *options;
};

/* Also makes the readers' group the daemon's own, so that its files and helpers have it. On failure
 * *ret_error says why; the caller g_free()s it. */
int helpers_init(struct helpers *h, const struct settings *settings, char **ret_error);
void helpers_clear(struct helpers *h);
void helpers_configure(struct helpers *h, const struct settings *settings);
/* Ends the ELF jobs that are running, and makes later ones and all reading of files fail. */
void helpers_cancel(struct helpers *h);

/* For one job. A reload leaves them as they are. */
struct elf_options *helpers_take_options(struct helpers *h);
void helpers_drop_options(struct elf_options *options);

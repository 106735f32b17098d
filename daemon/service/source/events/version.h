/* Says which processes are a service's own program, and which version of it each runs.
 *
 * A service also runs programs that are not its own: cron's jobs, a build's compilers, the tools of
 * a start script. Its own is the one that nothing else in the service has started, except a shell
 * or another wrapper, or an older version of itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/shared/program_records.h"
#include "service/discovery/instance.h"
#include "store/slot/labels.h"

struct version {
	/* The letters of the executable's name, so that app-1.9 and app-2.0 are one program. It is
	 * empty if only the image is known. */
	char family[PROGRAM_NAME_SIZE];
	uint64_t inode, size, mtime_ns;
	uint64_t content; /* A digest of the executable, or 0 if it could not be read. */
	/* A container's, or "". A space and the start of its digest follow, if that is known. */
	char image[LABEL_MAX_BYTES + 16];
};

/* A process that nothing but wrappers and its own program have started. */
struct runner {
	struct instance *instance; /* Borrowed. */
	uint32_t pid;
	uint64_t start_ns;
	/* The start of the topmost of its ancestors in the service, or its own. It stands for one
	 * run of the service. */
	uint64_t run_ns;
	bool is_wrapped;
	struct version version;       /* The family is empty if it is itself a wrapper or a tool. */
	char name[PROGRAM_NAME_SIZE]; /* The start of the executable's name. */
	char *path;                   /* The executable's, if it has been read. */
};

/* Fills in *ret, but for the instance and the image, and returns true, if the process is a runner.
 * For a pid, comm or exe target the service is the target's members, and for others the cgroup. */
bool runner_from_record(const struct program_record *record, unsigned target_id,
			struct runner *ret);

bool version_has_same_file(const struct version *a, const struct version *b);
bool version_has_other_image(const struct version *a, const struct version *b);
/* Returns false if either the images or the executables are known to differ. */
bool version_matches(const struct version *a, const struct version *b);

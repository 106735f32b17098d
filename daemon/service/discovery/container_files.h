/* Finds the record of a container among the files of its runtime. These functions block. */
#pragma once

#include "config/settings.h"
#include "service/discovery/container_record.h"

/* Returns whether a file names the container, and if so fills in the empty record. */
bool container_files_find(const struct container_settings *places, const struct container_id *id,
			  struct container_record *r);
/* containerd's own client runs a task in the cgroup /NAMESPACE/NAME, which looks like any other.
 * Returns whether the cgroup at `path` is that of a task, and if so fills in the empty record. */
bool container_files_find_task(const struct container_settings *places, const char *path,
			       struct container_record *r);

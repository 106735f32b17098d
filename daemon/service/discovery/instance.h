/* An instance is one run of a unit, one container, or any other cgroup: the tasks that have one set
 * of labels. Its home is the cgroup at its top. The cgroups beneath that belong to it too, unless
 * they are the homes of other instances. The directory (directory.h) makes and names instances. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum instance_kind {
	INSTANCE_OTHER, /* Named by its cgroup's path. */
	INSTANCE_UNIT,
	INSTANCE_CONTAINER,
	INSTANCE_KERNEL, /* Kernel threads, which have no home. */
};

struct instance {
	enum instance_kind kind;
	uint64_t cgroup_id; /* Its home's. */
	char *path;         /* Its home's, from the root of the hierarchy, with a leading slash. */
	struct instance *outer; /* The instance that its home's parent belongs to, or NULL. */

	/* Neither is ever NULL. A container's may change until `is_named` is set, which takes at
	 * most 15 seconds, and after that only with INSTANCE_RENAMED. */
	char *service, *labels;
	uint64_t image_id; /* See container_record.h. It tells apart images with one tag. */
	bool is_named;
	bool is_wanted;  /* A target has recorded it, or may select it by its name. */
	bool is_removed; /* Its home is gone. */
};

/* Instances are counted references, so one stays valid after the directory has forgotten it. The
 * new one is called `name`, which is not empty, and has a reference to `outer`. */
struct instance *instance_new(enum instance_kind kind, uint64_t cgroup_id, const char *path,
			      const char *name, struct instance *outer);
struct instance *instance_ref(struct instance *i);
void instance_unref(struct instance *i);

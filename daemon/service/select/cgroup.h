/* Watches the cgroup at one path: whether it has processes, and how much CPU time they use. A
 * unit's cgroup is removed and created again at each restart, so when a read fails, the path is
 * opened again. */
#pragma once

#include <stdbool.h>

#include "service/loop/alarm.h"

/* Returns the folder where cgroup2 is mounted, or NULL if it is not. A cgroup's folder is this
 * followed by its path. Any thread may call it. */
const char *cgroup_mount(void);
/* Returns whether the cgroup at `path` is the one at `top`, or is beneath it. */
bool cgroup_path_within(const char *path, const char *top);

/* These read the cgroup at `path` once. They return -ENOENT if the one with that id is gone. Any
 * thread may call them. */
int cgroup_read_populated(const char *path, uint64_t id, bool *ret);
int cgroup_read_usage(const char *path, uint64_t id, uint64_t *ret_ns);

struct cgroup {
	char *folder;
	uint64_t id; /* 0 while no cgroup exists at the path. */
	bool populated;
	int stat_fd, events_fd;
	/* The cgroup's total at the last reading, and the CPU time that cgroup_take_cpu_ns() has
	 * yet to return. */
	uint64_t usage_ns, cpu_ns;
	/* The CPU time that the samples since the last reading add up to. It replaces the final
	 * reading, which cannot be taken once the cgroup has been removed. */
	uint64_t sampled_ns;

	sd_event *event;
	sd_event_source *source;
	done_fn *on_change;
	void *context;
};

/* `on_change` is called when cgroup.events changes, and must call cgroup_refresh(). */
struct cgroup *cgroup_new(sd_event *event, const char *folder, done_fn *on_change, void *context);
void cgroup_free(struct cgroup *c);

void cgroup_refresh(struct cgroup *c);
/* Returns the CPU time that the cgroup has used since the previous call. */
uint64_t cgroup_take_cpu_ns(struct cgroup *c);

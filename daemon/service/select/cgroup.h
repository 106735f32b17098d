/* Watches the cgroup at one path: whether it has processes, and the CPU time that they use. A
 * unit's cgroup is removed and made anew at each restart. */
#pragma once

#include <stdbool.h>

#include "service/loop/alarm.h"

struct cgroup {
	char *folder;
	uint64_t id; /* 0 while there is none. */
	bool populated;
	int stat_fd, events_fd;
	uint64_t usage_ns, cpu_ns;
	/* What the samples since the last reading add up to. It stands in for the reading that can
	 * no longer be had once the cgroup is gone. */
	uint64_t sampled_ns;

	sd_event *event;
	sd_event_source *source;
	done_fn *on_change;
	void *context;
};

/* on_change has to lead to cgroup_refresh(). */
struct cgroup *cgroup_new(sd_event *event, const char *folder, done_fn *on_change, void *context);
void cgroup_free(struct cgroup *c);

void cgroup_refresh(struct cgroup *c);
/* The CPU time since the last call. */
uint64_t cgroup_take_cpu_ns(struct cgroup *c);

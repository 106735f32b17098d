/* The directory says which instance each cgroup belongs to. BPF describes a cgroup and its
 * ancestors before the first record that refers to it, so a cgroup is known even if it is gone by
 * the time that its samples are read, and an idle one costs nothing. */
#pragma once

#include "bpf/shared/records.h"
#include "kernel/program.h"
#include "service/discovery/instance.h"
#include "service/loop/parts.h"

enum instance_news {
	INSTANCE_NAMED,     /* It has its labels. This comes once for each instance. */
	INSTANCE_RENAMED,   /* A container that went by its id has got its name after all. */
	INSTANCE_FILLED,    /* Its home, or a cgroup beneath, has got its first process. */
	INSTANCE_EMPTIED,   /* The last of those has left. */
	INSTANCE_FORGOTTEN, /* Its home was removed a while ago, or there was no room to keep it. */
};

/* `time_ns` is when it happened, on CLOCK_MONOTONIC. FILLED and EMPTIED may come before NAMED. A
 * watcher may be called in the middle of a drain of the ring, and must not start another. */
typedef void instance_news_fn(void *context, struct instance *instance, enum instance_news news,
			      uint64_t time_ns);

/* Gets what BPF says of any cgroup, after the instances' news of it. `path` is NULL if the
 * directory does not know the cgroup. */
typedef void cgroup_news_fn(void *context, const struct cgroup_record *record, const char *path);

struct directory;

struct directory *directory_new(const struct daemon_parts *parts, struct program *program);
void directory_free(struct directory *d);

void directory_watch(struct directory *d, instance_news_fn *on_news, void *context);
void directory_watch_cgroups(struct directory *d, cgroup_news_fn *on_news, void *context);
void directory_unwatch(struct directory *d, void *context);

/* Takes what BPF says of a cgroup. */
void directory_take(struct directory *d, const struct cgroup_record *record);
/* Returns the instance that a record's cgroup belongs to. It is borrowed, and never NULL. */
struct instance *directory_find(struct directory *d, uint64_t cgroup_id);
/* Returns the id of a cgroup's parent, or 0 for the root and for an unknown cgroup. */
uint64_t directory_parent(const struct directory *d, uint64_t cgroup_id);
/* Like directory_find(), for a cgroup that BPF may not have described. `mount` is the folder of the
 * hierarchy's root, and `path` starts with a slash. Returns NULL if there is no such cgroup. */
struct instance *directory_find_path(struct directory *d, const char *mount, const char *path);
/* Forgets the cgroups that were removed a while ago. Call it once a slot. */
void directory_tidy(struct directory *d, uint64_t now_ns);

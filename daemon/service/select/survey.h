/* A survey is one walk of the cgroup tree, for a selector with a glob. It finds the matches that
 * are there already; the directory tells of later ones. */
#pragma once

#include "service/discovery/directory.h"
#include "service/select/selector_value.h"

struct surveyed_cgroup {
	uint64_t id;
	char *path;
};

struct survey {
	uint64_t started_ns;
	/* The cgroups that match, parents first. For a container selector, all that have processes,
	 * since only the directory knows which of them are containers. */
	GArray *cgroups;
	unsigned n_left_out; /* Those that `cgroups` had no room for. */
	uint64_t newest_id;  /* The highest id in the tree. A cgroup made later has a higher one. */
	/* The names of what matches, and of the other things of the selector's kind, each sorted
	 * and without repeats. For a container selector, survey_name_containers() fills them in. */
	GPtrArray *matches, *others;
	GPtrArray *instances; /* See survey_find_instances(). */
};

/* Blocks while it walks. cgroup_mount() must not be NULL. */
struct survey *survey_take(const struct selector *selector);
void survey_free(struct survey *s);

/* These run on the event loop, in this order. The first starts the naming of the containers, the
 * second returns whether that is over, and the last sorts them by the selector. */
void survey_find_instances(struct survey *s, struct directory *directory);
bool survey_is_named(const struct survey *s);
void survey_name_containers(struct survey *s, const struct selector *selector);

/* Returns a phrase on what matched. The caller g_free()s it. */
char *survey_describe(const struct survey *s, const struct selector *selector);

/* An inquiry finds the runners (version.h) that some services have now. It lists them on the event
 * loop, and then reads their executables and asks systemd about their units on a worker thread. */
#pragma once

#include "service/sample/reader.h"
#include "service/source/events/deploy_memory.h"

/* One service of one target. */
struct inquired {
	unsigned target_id;
	char *service;   /* "" if it is the target as a whole. */
	GArray *runners; /* struct runner */
	bool is_unit_changing;
};

struct inquiry {
	GHashTable *services; /* The struct inquired, by a key of this module's own. */
	/* The targets all of whose services are wanted, besides those that inquiry_want() names. */
	struct target_set whole;
	uint64_t listing_cpu_ns; /* What the visit of all tasks cost. */
};

void inquiry_init(struct inquiry *s);
void inquiry_clear(struct inquiry *s);

/* Returns the name under which the target remembers the instance's version: its service if the
 * target covers it, and else "". It returns NULL for an instance that has no version, such as a
 * login session. The caller g_free()s it. */
char *inquiry_service_of(const struct intake *in, const struct instance *instance);
/* Gives the runner its instance, and that instance's image. */
void inquiry_place(struct runner *r, struct instance *instance);

/* Returns the service's entry, which is added if there is none. */
struct inquired *inquiry_want(struct inquiry *s, unsigned target_id, const char *service);
/* Lists the runners. It drains the ring. Returns false if some container has no name yet, so that
 * the list of the `whole` targets may be incomplete. */
bool inquiry_list(struct inquiry *s, struct program *program, struct reader *reader,
		  struct intake *const *intakes, struct deploy_memory *memory);
/* Does the part that blocks. It touches nothing but the inquiry. */
void inquiry_read(struct inquiry *s);

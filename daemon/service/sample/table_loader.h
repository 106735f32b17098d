/* Gets unwind tables made and into BPF's arenas, and takes them out again. A table is loaded when
 * its object is first in a stack, so the libraries that a program never runs cost nothing. */
#pragma once

#include "service/loop/alarm.h"
#include "service/loop/helpers.h"
#include "service/sample/mapping_publisher.h"

struct loader_parts {
	sd_event *event;
	struct program *program;
	struct helpers *helpers;
	struct publisher *publisher;
	GHashTable *objects;
	uint64_t budget_bytes;
	done_fn *on_table; /* A table is loaded, or has failed. */
	void *context;
};

struct loader;

struct loader *loader_new(const struct loader_parts *parts);
void loader_free(struct loader *l);

/* Does nothing if the table is on its way. Otherwise the object has to be open. */
void loader_load(struct loader *l, struct object *object);
/* Forgets the objects that no process maps and that were last in a stack before that time. */
void loader_expire(struct loader *l, uint64_t before_ns);

uint64_t loader_bytes(const struct loader *l);
uint64_t loader_n_evicted(const struct loader *l);

/* Gets unwind tables made and into BPF's arenas, and takes them out again. A table is loaded when
 * its object is first in a stack, so the libraries that a program never runs cost nothing. */
#pragma once

#include "service/loop/alarm.h"
#include "service/loop/helpers.h"
#include "service/sample/mapping_publisher.h"

struct table_loader_parts {
	sd_event *event;
	struct program *program;
	struct helpers *helpers;
	struct mapping_publisher *publisher;
	GHashTable *objects;
	uint64_t budget_bytes;
	done_fn *on_table; /* A table is loaded, or has failed. */
	void *context;
};

struct table_loader;

struct table_loader *table_loader_new(const struct table_loader_parts *parts);
void table_loader_free(struct table_loader *l);

/* Does nothing if the table is on its way. Otherwise the object has to be open. */
void table_loader_load(struct table_loader *l, struct object *object);
/* Forgets the objects that no process maps and that were last in a stack before that time. */
void table_loader_expire(struct table_loader *l, uint64_t before_ns);

uint64_t table_loader_bytes(const struct table_loader *l);
uint64_t table_loader_n_evicted(const struct table_loader *l);

/* Has profd-elf build unwind tables, loads them into BPF's arenas, and evicts them. A table is
 * loaded when its object first appears in a stack, so libraries that a program never runs cost
 * nothing. */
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
	done_fn *on_table; /* Called when a table has been loaded or has failed. */
	void *context;
};

struct table_loader;

struct table_loader *table_loader_new(const struct table_loader_parts *parts);
void table_loader_free(struct table_loader *l);

/* Starts loading the object's table, unless it is being loaded already. To start, the object must
 * be open. */
void table_loader_load(struct table_loader *l, struct object *object);
/* Frees the objects that no process maps and that last appeared in a stack before `before_ns`. */
void table_loader_expire(struct table_loader *l, uint64_t before_ns);

uint64_t table_loader_bytes(const struct table_loader *l);
uint64_t table_loader_n_evicted(const struct table_loader *l);

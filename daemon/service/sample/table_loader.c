#include "service/sample/table_loader.h"

#include "base/clock.h"
#include "base/log.h"
#include "kernel/tables/arena.h"
#include "service/loop/lane.h"
#include "track/elf_client/elf_helper.h"
#include "track/files/trouble.h"

/* A table that was used within this time is not evicted. Otherwise tables in use at the same time
 * would keep evicting each other, and each reload costs a run of profd-elf. */
#define IN_USE_NS (2 * NSEC_PER_SEC)
#define RETRY_NS (5 * NSEC_PER_SEC)

struct table_loader {
	struct table_loader_parts parts;
	struct arenas *arenas;
	struct lane *lane;
	uint64_t n_evicted;
};

struct table_job {
	struct lane_job job;
	struct table_loader *loader;
	struct object *object;
	struct elf_options *options;
	struct opening *opening;
	GBytes *table;
	int result;
};

struct table_loader *table_loader_new(const struct table_loader_parts *parts)
{
	struct table_loader *l = g_new(struct table_loader, 1);
	*l = (struct table_loader){
		.parts = *parts,
		.arenas = arenas_new(parts->program, parts->budget_bytes),
		.lane = lane_new(parts->event, "tables", 2),
	};
	return l;
}

void table_loader_free(struct table_loader *l)
{
	if (!l)
		return;
	lane_free(l->lane);
	arenas_free(l->arenas);
	g_free(l);
}

static void unload(struct table_loader *l, struct object *o)
{
	arenas_remove(l->arenas, o->table, o->n_cells);
	o->table_state = TABLE_ABSENT;
	o->cells = NULL;
}

/* Evicts the least recently used table. Returns false if there is none, or if even that table is in
 * use. */
static bool evict_one(struct table_loader *l, uint64_t now_ns)
{
	struct object *oldest = NULL;
	GHashTableIter i;
	g_hash_table_iter_init(&i, l->parts.objects);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		struct object *o = value;
		if (o->table_state == TABLE_LOADED && (!oldest || o->used_ns < oldest->used_ns))
			oldest = o;
	}
	if (!oldest || oldest->used_ns + IN_USE_NS > now_ns)
		return false;
	mapping_publisher_withdraw_object(l->parts.publisher, oldest);
	unload(l, oldest);
	l->n_evicted++;
	return true;
}

static int place(struct table_loader *l, struct object *o, GBytes *table, uint64_t now_ns)
{
	o->n_cells = g_bytes_get_size(table) / sizeof(union unwind_cell);
	int r;
	do
		r = arenas_add(l->arenas, g_bytes_get_data(table, NULL), o->n_cells, &o->table,
			       &o->cells);
	while (r == -ENOSPC && evict_one(l, now_ns));
	return r;
}

/* Marks the table as failed. It is retried later, unless it is too large or the file itself is at
 * fault. */
static void give_up(struct object *o, int error, uint64_t now_ns)
{
	bool no_room = error == -ENOSPC || error == -EFBIG;
	if (!o->table_retry_ns && error != -ECANCELED)
		log_warning("Stacks end at %s: %s", o->path,
			    no_room ? "its unwind table does not fit; raise memory_limit"
				    : elf_helper_error(error));
	bool lasts = error == -EFBIG || (error != -ENOSPC && elf_helper_blames_input(error));
	o->table_state = TABLE_FAILED;
	o->table_retry_ns =
		lasts ? UINT64_MAX : now_ns + (trouble_is(error) ? TROUBLE_RETRY_NS : RETRY_NS);
}

static void run_job(struct lane_job *job)
{
	struct table_job *j = (struct table_job *)job;
	j->result = elf_job_unwind(j->options, &j->opening->source, j->loader->parts.budget_bytes,
				   &j->table);
}

static void finish_job(struct lane_job *job)
{
	g_autofree struct table_job *j = (struct table_job *)job;
	struct table_loader *l = j->loader;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	int r = j->result < 0 ? j->result : place(l, j->object, j->table, now_ns);
	j->object->table_trouble = trouble_is(r) ? r : 0;
	if (trouble_is_descriptors(r))
		objects_shed(l->parts.objects);
	if (r == -ESTALE && j->opening->source.is_layered) {
		/* Another container may still have the file as it was. */
		object_close(j->object);
		j->object->table_state = TABLE_ABSENT;
	} else if (r < 0) {
		give_up(j->object, r, now_ns);
	} else {
		j->object->table_state = TABLE_LOADED;
		j->object->used_ns = now_ns;
	}
	g_clear_pointer(&j->table, g_bytes_unref);
	helpers_drop_options(j->options);
	object_take_back(j->object, j->opening);
	l->parts.on_table(l->parts.context);
}

void table_loader_load(struct table_loader *l, struct object *object)
{
	if (object->table_state == TABLE_LOADING)
		return;
	object->table_state = TABLE_LOADING;
	object->table_asked_ns = clock_ns(CLOCK_MONOTONIC);
	struct table_job *j = g_new(struct table_job, 1);
	*j = (struct table_job){
		.job = {run_job, finish_job},
		.loader = l,
		.object = object,
		.opening = object_lend(object),
		.options = helpers_take_options(l->parts.helpers),
	};
	lane_push(l->lane, &j->job);
}

void table_loader_expire(struct table_loader *l, uint64_t before_ns)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, l->parts.objects);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		struct object *o = value;
		if (o->n_refs || o->used_ns >= before_ns)
			continue;
		if (o->table_state == TABLE_LOADED)
			unload(l, o);
		g_hash_table_iter_remove(&i);
	}
}

uint64_t table_loader_bytes(const struct table_loader *l)
{
	return arenas_bytes(l->arenas);
}

uint64_t table_loader_n_evicted(const struct table_loader *l)
{
	return l->n_evicted;
}

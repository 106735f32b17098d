/* Keeps the entries of a target's instances as they come and go. */
#include "service/source/vitals/services_state.h"

#define ENTRY_BYTES (sizeof(struct service) + 64)
#define MAX_CGROUPS_OF_INSTANCE 256
/* The rate and the burst of reads for the memory of an instance's processes. */
#define N_PROCESSES_PER_S 8
#define N_PROCESSES_AT_ONCE 256
/* How far news may lag behind, and still have a reading count as of that time. */
#define PROMPT_NS (20 * NSEC_PER_MSEC)

static struct service *look_up(const struct services *s, const struct instance *instance)
{
	return g_hash_table_lookup(s->by_instance, instance);
}

static void free_entry(struct services *s, struct service *v)
{
	if (v->is_awake)
		g_queue_unlink(&s->awake, &v->link);
	struct service *before = v;
	while (before->twin != v)
		before = before->twin;
	before->twin = v->twin;
	resident_clear(&v->resident);
	instance_unref(v->instance);
	s->room->used_bytes -= ENTRY_BYTES;
	g_free(v);
}

static void drop_entries(struct services *s, bool only_asleep)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, s->by_instance);
	for (gpointer v; g_hash_table_iter_next(&i, NULL, &v);) {
		if (only_asleep && ((struct service *)v)->is_awake)
			continue;
		g_hash_table_iter_remove(&i);
		free_entry(s, v);
	}
}

static void drop(struct services *s, struct service *v)
{
	g_hash_table_remove(s->by_instance, v->instance);
	free_entry(s, v);
}

/* An instance with more cgroups than can be checked counts as having some. */
static bool has_nested(const struct services *s, const struct instance *instance)
{
	if (g_str_equal(instance->path, "/"))
		return true; /* The kernel's threads are in the root. */
	g_autoptr(GPtrArray) paths =
		meters_list_children(s->meters, instance->path, MAX_CGROUPS_OF_INSTANCE);
	for (guint i = 0; i < paths->len; i++) {
		if (paths->len >= MAX_CGROUPS_OF_INSTANCE ||
		    resident_is_nested(instance, paths->pdata[i]))
			return true;
		g_ptr_array_extend_and_steal(paths, meters_list_children(s->meters, paths->pdata[i],
									 MAX_CGROUPS_OF_INSTANCE));
	}
	return false;
}

static void join_twins(struct services *s, struct service *v)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, s->by_instance);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		struct service *other = value;
		if (g_str_equal(other->instance->labels, v->instance->labels) ||
		    g_str_equal(other->instance->path, v->instance->path)) {
			v->twin = other->twin;
			other->twin = v;
			return;
		}
	}
}

static bool can_measure(const struct services *s, const struct instance *instance)
{
	return instance && instance->cgroup_id &&
	       (look_up(s, instance) || s->scope.covers(s->scope.context, instance));
}

/* Returns NULL if there is no room. */
static struct service *entry_of(struct services *s, struct instance *instance)
{
	struct service *v = look_up(s, instance);
	if (v)
		return v;
	if (s->room->used_bytes >= s->room->max_bytes)
		drop_entries(s, true);
	if (s->room->used_bytes >= s->room->max_bytes)
		return NULL;
	s->room->used_bytes += ENTRY_BYTES;
	v = g_new(struct service, 1);
	*v = (struct service){
		.instance = instance_ref(instance),
		.is_outer = has_nested(s, instance),
		.link.data = v,
		.twin = v,
		.resident.allowance = {N_PROCESSES_PER_S, N_PROCESSES_AT_ONCE},
	};
	join_twins(s, v);
	g_hash_table_insert(s->by_instance, instance, v);
	return v;
}

struct service *services_wake(struct services *s, struct instance *instance, bool *is_cut)
{
	if (!can_measure(s, instance))
		return NULL;
	struct service *v = look_up(s, instance);
	if (v && v->is_awake)
		return v;
	for (struct instance *i = instance->outer; can_measure(s, i) && !i->is_removed;
	     i = i->outer)
		if ((v = entry_of(s, i)))
			v->is_outer = true;
	v = s->awake.length < MAX_AWAKE_SERVICES ? entry_of(s, instance) : NULL;
	if (!v) {
		*is_cut = true;
		return NULL;
	}
	v->is_awake = true;
	g_queue_push_tail_link(&s->awake, &v->link);
	return v;
}

void services_put_to_sleep(struct services *s, struct service *v)
{
	g_queue_unlink(&s->awake, &v->link);
	v->is_awake = false;
	resident_clear(&v->resident);
	if (v->instance->is_removed)
		drop(s, v);
}

bool services_are_awake(const struct services *s)
{
	return s->awake.length;
}

void services_note_filled(struct services *s, struct instance *instance, uint64_t time_ns)
{
	struct service *v = look_up(s, instance);
	bool goes_on = v && v->is_awake && v->gauge.totals.known, is_cut;
	if (v)
		v->emptied_ns = 0;
	v = services_wake(s, instance, &is_cut);
	if (!v)
		return;
	v->filled_ns = time_ns;
	if (goes_on || v->is_outer)
		return;

	/* The cgroup may be an old one that has been used before. It is taken for new if it has no
	 * more CPU time than it can have used since the news. */
	struct reading r = meters_read(s->meters, instance->path, time_ns);
	uint64_t age_ns = r.time_ns - MIN(time_ns, r.time_ns);
	bool is_newborn = r.totals.of[COUNTER_CPU] <= age_ns * MIN(s->n_cpus, 4) + NSEC_PER_MSEC;
	if (r.cgroup_id == instance->cgroup_id && (is_newborn || age_ns <= PROMPT_NS))
		gauge_start(&v->gauge, &r, is_newborn, time_ns);
}

void services_note_emptied(struct services *s, struct instance *instance, uint64_t time_ns)
{
	struct service *v = look_up(s, instance);
	if (!v)
		return;
	v->emptied_ns = time_ns;
	v->rss_bytes = 0;
	if (v->is_outer)
		return;
	v->last_reading = meters_read(s->meters, instance->path, time_ns);
	v->last_reading.time_ns = time_ns;
	meters_let_go(s->meters, instance->path);
}

void services_forget(struct services *s, struct instance *instance)
{
	stall_search_forget(s->search, instance->path);
	struct service *v = look_up(s, instance), *outer = look_up(s, instance->outer);
	if (v)
		drop(s, v);
	if (outer && outer->is_outer && !has_nested(s, outer->instance)) {
		outer->is_outer = false;
		outer->gauge = (struct gauge){0};
	}
}

void services_survey(struct services *s, const char *top, uint64_t now_ns)
{
	stall_search_survey(s->search, top, now_ns);
}

void services_start_over(struct services *s)
{
	drop_entries(s, false);
}

struct services *services_new(struct meters *meters, struct vitals_room *room,
			      struct services_scope scope, unsigned n_cpus)
{
	struct services *s = g_new(struct services, 1);
	*s = (struct services){.meters = meters,
			       .room = room,
			       .scope = scope,
			       .n_cpus = n_cpus,
			       .search = stall_search_new(meters, room),
			       .by_instance = g_hash_table_new(NULL, NULL)};
	return s;
}

void services_free(struct services *s)
{
	if (!s)
		return;
	drop_entries(s, false);
	g_hash_table_unref(s->by_instance);
	stall_search_free(s->search);
	g_free(s);
}

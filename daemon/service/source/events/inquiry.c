#include "service/source/events/inquiry.h"

#include <inttypes.h>

#include "base/text/text.h"
#include "kernel/selectors.h"
#include "service/select/unit.h"
#include "service/slot/intake_events.h"
#include "service/source/events/executable.h"
#include "store/slot/labels.h"

#define MAX_RUNNERS 64 /* For each service. */
/* systemd is asked only about units whose programs are younger than this. */
#define STARTING_NS (600 * NSEC_PER_SEC)

static void runner_clear(void *runner)
{
	struct runner *r = runner;
	instance_unref(r->instance);
	g_free(r->path);
}

static void inquired_free(void *inquired)
{
	struct inquired *s = inquired;
	g_free(s->service);
	g_array_unref(s->runners);
	g_free(s);
}

void inquiry_init(struct inquiry *s)
{
	*s = (struct inquiry){
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, inquired_free)};
}

void inquiry_clear(struct inquiry *s)
{
	g_clear_pointer(&s->services, g_hash_table_unref);
}

static bool has_version(const struct instance *i)
{
	if (i->kind == INSTANCE_CONTAINER)
		return true;
	if (i->kind == INSTANCE_OTHER)
		return strlen(i->path) > 1;
	/* A user's scopes are sessions, terminals and desktop programs. */
	return g_str_has_suffix(i->path, ".service") ||
	       (g_str_has_suffix(i->path, ".scope") && !strstr(i->path, "/user.slice/") &&
		!g_str_has_prefix(text_base_name(i->path), "session-"));
}

char *inquiry_service_of(const struct intake *in, const struct instance *instance)
{
	if (!selection_covers(in->selection, instance))
		return g_strdup("");
	return has_version(instance) ? labels_get(instance->labels, LABEL_SERVICE) : NULL;
}

void inquiry_place(struct runner *r, struct instance *instance)
{
	g_autofree char *image = labels_get(instance->labels, LABEL_IMAGE);
	r->instance = instance;
	g_snprintf(r->version.image, sizeof(r->version.image),
		   image && instance->image_id ? "%s %012" PRIx64 : "%s", image ?: "",
		   instance->image_id);
}

static char *key_of(unsigned target_id, const char *service)
{
	return g_strdup_printf("%u %s", target_id, service);
}

struct inquired *inquiry_want(struct inquiry *s, unsigned target_id, const char *service)
{
	g_autofree char *key = key_of(target_id, service);
	struct inquired *entry = g_hash_table_lookup(s->services, key);
	if (entry)
		return entry;
	entry = g_new(struct inquired, 1);
	*entry = (struct inquired){target_id, g_strdup(service),
				   g_array_new(FALSE, FALSE, sizeof(struct runner))};
	g_array_set_clear_func(entry->runners, runner_clear);
	g_hash_table_insert(s->services, g_steal_pointer(&key), entry);
	return entry;
}

static bool has_alike(const GArray *runners, const struct runner *r)
{
	for (guint i = 0; i < runners->len; i++)
		if (version_has_same_file(&g_array_index(runners, struct runner, i).version,
					  &r->version))
			return true;
	return false;
}

static void add_runner(struct inquiry *s, const struct intake *in, struct instance *instance,
		       struct runner *r, struct deploy_memory *memory)
{
	g_autofree char *service = inquiry_service_of(in, instance);
	g_autofree char *key = service ? key_of(in->id, service) : NULL;
	if (!key ||
	    (!target_set_has(&s->whole, in->id) && !g_hash_table_contains(s->services, key)))
		return;
	GArray *runners = inquiry_want(s, in->id, service)->runners;
	if (runners->len >= (has_alike(runners, r) ? MAX_RUNNERS : 2 * MAX_RUNNERS))
		return;
	inquiry_place(r, instance_ref(instance));
	const struct deploy_state *known = deploy_memory_get(memory, in->series.target, service);
	if (version_has_same_file(&r->version, &known->current))
		r->version.content = known->current.content;
	g_array_append_vals(runners, r, 1);
}

bool inquiry_list(struct inquiry *s, struct program *program, struct reader *reader,
		  struct intake *const *intakes, struct deploy_memory *memory)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	selectors_list_programs(program, bytes);
	s->listing_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	/* The descriptions of the records' cgroups are in the ring. */
	reader_drain(reader);
	bool is_complete = true;
	const struct program_record *records = (const void *)bytes->data;
	for (size_t i = 0; i < bytes->len / sizeof(*records); i++) {
		target_set_foreach(id, &records[i].targets) {
			struct runner r;
			if (!intake_takes_events(intakes[id]) ||
			    !runner_from_record(&records[i], id, &r))
				continue;
			struct instance *instance =
				directory_find(reader_directory(reader), records[i].cgroup_id);
			if (instance->is_named)
				add_runner(s, intakes[id], instance, &r, memory);
			else
				is_complete &= !target_set_has(&s->whole, id);
		}
	}
	return is_complete;
}

static void read_executables(struct inquired *service)
{
	struct runner *all = (struct runner *)service->runners->data;
	for (guint i = 0; i < service->runners->len; i++) {
		struct runner *r = &all[i];
		if (!*r->version.family || r->version.content)
			continue;
		for (const struct runner *o = all; o < r && !r->path; o++) {
			if (version_has_same_file(&o->version, &r->version)) {
				r->version.content = o->version.content;
				r->path = g_strdup(o->path);
			}
		}
		if (!r->path)
			executable_identify(r);
	}
}

/* Returns the unit of a program that has started lately, or NULL. An instance's path never changes,
 * so this thread may read it. */
static const char *young_unit(const struct inquired *service)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	for (guint i = 0; *service->service && i < service->runners->len; i++) {
		const struct runner *r = &g_array_index(service->runners, struct runner, i);
		const char *unit = text_base_name(r->instance->path);
		if (*r->version.family && r->start_ns + STARTING_NS > now_ns &&
		    g_str_has_suffix(unit, ".service"))
			return unit + (*unit == '_');
	}
	return NULL;
}

void inquiry_read(struct inquiry *s)
{
	sd_bus *bus = NULL;
	bool has_systemd = true;
	GHashTableIter i;
	g_hash_table_iter_init(&i, s->services);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		struct inquired *service = value;
		read_executables(service);
		const char *unit = has_systemd ? young_unit(service) : NULL;
		int r = unit ? unit_is_changing(&bus, unit) : 0;
		service->is_unit_changing = r > 0;
		has_systemd &= r >= 0;
	}
	sd_bus_close_unref(bus);
}

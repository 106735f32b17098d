#include "service/source/vitals/vitals_source.h"

#include <sys/resource.h>

#include "service/loop/budget.h"
#include "service/source/vitals/target_vitals.h"

/* The descriptors that may stay open: this many, and this part of the daemon's limit. */
#define MAX_DESCRIPTORS 512
#define DESCRIPTORS_DIVISOR 16

struct vitals_source {
	const struct daemon_parts *parts;
	struct directory *directory;
	struct meters *meters; /* NULL while there is no target. */
	struct vitals_room room;
	unsigned n_targets;
	struct followed {
		const struct intake *intake;
		struct target_vitals *vitals;
	} targets[MAX_TARGETS];
};

static bool covers(void *intake, const struct instance *instance)
{
	const struct intake *in = intake;
	return in->selection && selection_covers(in->selection, instance);
}

static struct instance *find(void *intake, const char *path)
{
	const struct intake *in = intake;
	return cgroup_mount() ? directory_find_path(in->directory, cgroup_mount(), path) : NULL;
}

static bool get_extent(void *intake, struct target_extent *ret)
{
	const struct intake *in = intake;
	if (!in->selection)
		return false;
	*ret = (struct target_extent){selection_is_host(in->selection),
				      g_ptr_array_new_with_free_func(g_free)};
	g_autoptr(GPtrArray) folders = selection_list_folders(in->selection);
	for (guint i = 0; !ret->is_host && i < folders->len; i++)
		g_ptr_array_add(ret->paths,
				g_strdup((char *)folders->pdata[i] + strlen(cgroup_mount())));
	return true;
}

static GArray *list_members(void *intake)
{
	const struct intake *in = intake;
	return in->selection ? selection_list_members(in->selection) : NULL;
}

static void on_news(void *source, struct instance *instance, enum instance_news news,
		    uint64_t time_ns)
{
	struct vitals_source *s = source;
	for (unsigned id = 0; s->n_targets && id < MAX_TARGETS; id++) {
		const struct followed *f = &s->targets[id];
		if (!f->vitals)
			continue;
		struct services *services = target_vitals_services(f->vitals);
		if (news == INSTANCE_FORGOTTEN)
			services_forget(services, instance);
		else if (news == INSTANCE_FILLED && !f->intake->is_paused)
			services_note_filled(services, instance, time_ns);
		else if (news == INSTANCE_EMPTIED)
			services_note_emptied(services, instance, time_ns);
	}
}

void vitals_source_tick(struct vitals_source *s)
{
	s->room.max_bytes = BUDGET_VITALS(s->parts->settings->memory_limit_bytes);
	struct rlimit files = {0};
	getrlimit(RLIMIT_NOFILE, &files);
	if (s->meters)
		meters_tidy(s->meters, clock_ns(CLOCK_MONOTONIC),
			    MIN(files.rlim_cur / DESCRIPTORS_DIVISOR, MAX_DESCRIPTORS));
}

void vitals_source_forget(struct vitals_source *s, unsigned target_id)
{
	if (!s->targets[target_id].vitals)
		return;
	g_clear_pointer(&s->targets[target_id].vitals, target_vitals_free);
	if (--s->n_targets == 0)
		g_clear_pointer(&s->meters, meters_free);
}

void vitals_source_follow(struct vitals_source *s, const struct intake *in)
{
	vitals_source_forget(s, in->id);
	if (s->n_targets++ == 0)
		s->meters = meters_new((struct mounts){cgroup_mount(), "/proc", "/sys"});
	vitals_source_tick(s);
	struct target_scope scope = {{covers, find, (void *)in}, get_extent, list_members};
	s->targets[in->id] = (struct followed){in, target_vitals_new(s->meters, &s->room, scope,
								     sysconf(_SC_NPROCESSORS_ONLN),
								     clock_ns(CLOCK_MONOTONIC))};
}

void vitals_source_end_slot(struct vitals_source *s, const struct intake *in, struct draft *d)
{
	struct target_vitals *vitals = s->targets[in->id].vitals;
	if (!vitals)
		return;
	const struct slot_summary *summary = &d->slot->summary;
	struct vitals_slot slot = {d->start_ns, d->end_ns, summary->period_ns, summary->cpu_ns,
				   &d->labels};
	/* The counters cannot tell the paused part of a slot from the rest. */
	if (summary->paused_ns)
		target_vitals_start_over(vitals);
	/* The selection ends before the last slot does. */
	bool is_present = in->selection ? intake_is_present(in) : summary->active_ns > 0;
	if (!(summary->paused_ns && in->is_paused) &&
	    !target_vitals_end_slot(vitals, &slot, is_present))
		slot_add_note(d->slot, d->tables,
			      "Too many services were active to read the vitals of all. The CPU "
			      "time of the others is that of their samples.");
	if (!intake_is_open(in))
		vitals_source_forget(s, in->id);
}

struct vitals_source *vitals_source_new(const struct daemon_parts *parts,
					struct directory *directory)
{
	struct vitals_source *s = g_new0(struct vitals_source, 1);
	s->parts = parts;
	s->directory = directory;
	directory_watch(directory, on_news, s);
	return s;
}

void vitals_source_free(struct vitals_source *s)
{
	if (!s)
		return;
	directory_unwatch(s->directory, s);
	for (unsigned id = 0; id < MAX_TARGETS; id++)
		vitals_source_forget(s, id);
	g_free(s);
}

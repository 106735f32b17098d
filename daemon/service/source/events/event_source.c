#include "service/source/events/event_source.h"

#include "base/clock.h"
#include "service/slot/intake_events.h"
#include "service/source/events/deploy_watch.h"
#include "service/source/events/unit_failures.h"
#include "store/slot/value_names.h"

/* The kernel reports a cgroup and the ancestors that change with it within this time. */
#define ECHO_NS (20 * NSEC_PER_MSEC)
#define MAX_UNDECIDED 1024
/* With slots up to this long, the bus is read only at their ends. */
#define MAX_POLLING_GAP_NS (2 * NSEC_PER_SEC)

/* A start or an exit. Whether a target covers a container may depend on its name, which can come
 * later. */
struct change {
	struct instance *instance;
	enum instance_news news;
	uint64_t time_ns;
	struct target_set told;
};

struct event_source {
	const struct daemon_parts *parts;
	struct intake *const *intakes;
	const struct sampling_needs *needs;
	struct directory *directory;
	struct unit_watch units;
	struct unit_failures *failures;
	struct deploy_watch *deploys;
	GArray *undecided; /* struct change, for instances that have no name yet. */

	/* The change that the one before this would cause in the instance around it. */
	struct {
		uint64_t cgroup_id, time_ns;
		enum instance_news news;
	} echo;
};

static void change_clear(void *change)
{
	instance_unref(((struct change *)change)->instance);
}

static void tell_targets(struct event_source *s, struct change *c)
{
	bool starts = c->news == INSTANCE_FILLED;
	for (unsigned id = 0; id < MAX_TARGETS; id++) {
		struct intake *in = s->intakes[id];
		if (!intake_takes_events(in) || target_set_has(&c->told, id) ||
		    !selection_covers(in->selection, c->instance))
			continue;
		target_set_put(&c->told, id, true);
		intake_add_event(in, c->instance,
				 &(struct slot_event){.kind = starts ? EVENT_START : EVENT_EXIT,
						      .time_ns = c->time_ns});
		if (!starts)
			deploy_watch_note_exit(s->deploys, in, c->instance);
		else if (c->instance->kind == INSTANCE_CONTAINER)
			deploy_watch_note_container(s->deploys, in, c->instance, c->time_ns);
	}
}

/* Returns whether the instance is a mere folder, such as a slice, that has filled or emptied only
 * because one within it has. */
static bool is_echo(struct event_source *s, const struct change *c)
{
	const struct instance *i = c->instance;
	bool follows = s->echo.cgroup_id == i->cgroup_id && s->echo.news == c->news &&
		       c->time_ns < s->echo.time_ns + ECHO_NS;
	s->echo.cgroup_id = i->outer ? i->outer->cgroup_id : 0;
	s->echo.news = c->news;
	s->echo.time_ns = c->time_ns;
	return follows && i->kind == INSTANCE_OTHER;
}

static void take_change(struct event_source *s, struct change *c)
{
	if (is_echo(s, c))
		return;
	tell_targets(s, c);
	if (!c->instance->is_named && s->undecided->len < MAX_UNDECIDED) {
		instance_ref(c->instance);
		g_array_append_vals(s->undecided, c, 1);
	}
}

static void take_name(struct event_source *s, struct instance *instance)
{
	for (guint i = 0; i < s->undecided->len;) {
		struct change *c = &g_array_index(s->undecided, struct change, i);
		if (c->instance != instance) {
			i++;
			continue;
		}
		tell_targets(s, c);
		g_array_remove_index(s->undecided, i);
	}
}

/* Its image has been unknown until now, and may be a new one. */
static void take_late_name(struct event_source *s, struct instance *container, uint64_t time_ns)
{
	for (unsigned id = 0; !container->is_removed && id < MAX_TARGETS; id++) {
		struct intake *in = s->intakes[id];
		if (intake_takes_events(in) && selection_covers(in->selection, container))
			deploy_watch_note_container(s->deploys, in, container, time_ns);
	}
}

static void on_instance_news(void *source, struct instance *instance, enum instance_news news,
			     uint64_t time_ns)
{
	struct event_source *s = source;
	if (news == INSTANCE_FORGOTTEN) {
		unit_failures_forget_instance(s->failures, instance);
		return;
	}
	if (!instance->is_removed)
		unit_failures_note_instance(s->failures, instance);
	if (news == INSTANCE_NAMED)
		take_name(s, instance);
	else if (news == INSTANCE_RENAMED)
		take_late_name(s, instance, time_ns);
	else
		take_change(s, &(struct change){instance, news, time_ns});
}

static void on_unit_news(void *source, const struct unit_news *news)
{
	struct event_source *s = source;
	const char *result = unit_failures_hear(s->failures, news);
	if (!result)
		return;
	struct instance *instance = unit_failures_instance(s->failures, news->unit);
	for (unsigned id = 0; id < MAX_TARGETS; id++) {
		struct intake *in = s->intakes[id];
		if (intake_takes_events(in) && (selection_covers(in->selection, instance) ||
						selection_has_unit(in->selection, news->unit)))
			intake_add_unit_failure(in, instance, news->unit, result,
						news->state_changed_ns);
	}
	instance_unref(instance);
}

void event_source_tick(struct event_source *s)
{
	bool wants_units = false;
	for (unsigned id = 0; s->needs && id < MAX_TARGETS; id++)
		wants_units |= s->needs[id].hooks & HOOKS_CGROUPS;
	if (wants_units)
		unit_watch_start(&s->units,
				 s->parts->settings->slot_duration_ns <= MAX_POLLING_GAP_NS);
	else
		unit_watch_clear(&s->units);
	deploy_watch_follow_targets(s->deploys);
}

void event_source_apply(struct event_source *s, const struct sampling_needs needs[MAX_TARGETS])
{
	s->needs = needs;
	event_source_tick(s);
	deploy_watch_expect_target(s->deploys);
}

void event_source_catch_up(struct event_source *s)
{
	unit_watch_read(&s->units);
}

struct event_source *event_source_new(const struct daemon_parts *parts, struct program *program,
				      struct reader *reader, struct intake *const *intakes)
{
	struct event_source *s = g_new(struct event_source, 1);
	*s = (struct event_source){
		.parts = parts,
		.intakes = intakes,
		.directory = reader_directory(reader),
		.units = {parts->event, on_unit_news, s},
		.failures = unit_failures_new(),
		.deploys = deploy_watch_new(parts, program, reader, intakes),
		.undecided = g_array_new(FALSE, FALSE, sizeof(struct change)),
	};
	g_array_set_clear_func(s->undecided, change_clear);
	directory_watch(s->directory, on_instance_news, s);
	return s;
}

void event_source_free(struct event_source *s)
{
	directory_unwatch(s->directory, s);
	unit_watch_clear(&s->units);
	deploy_watch_free(s->deploys);
	unit_failures_free(s->failures);
	g_array_unref(s->undecided);
	g_free(s);
}

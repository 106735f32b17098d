/* Turns systemd's announcements into failures, each reported once, and finds the instance of a unit
 * by its name. Only units that are in a failed state have any state here, besides a reference to
 * each instance that the directory has too. */
#pragma once

#include "service/discovery/instance.h"
#include "service/source/events/unit_watch.h"

struct unit_failures;

struct unit_failures *unit_failures_new(void);
void unit_failures_free(struct unit_failures *f);

/* Returns the unit's result if the announcement is that of a new failure, and else NULL. It is
 * valid until the next call. */
const char *unit_failures_hear(struct unit_failures *f, const struct unit_news *news);

void unit_failures_note_instance(struct unit_failures *f, struct instance *instance);
void unit_failures_forget_instance(struct unit_failures *f, const struct instance *instance);
/* Returns a new reference to the unit's latest instance. A unit can fail without having had a
 * process, and then this makes one up, whose cgroup_id is 0, in the slice where most units are. */
struct instance *unit_failures_instance(const struct unit_failures *f, const char *unit);

/* The sampler is the source of CPU samples. It runs a timer on each CPU, for the highest frequency
 * that any target wants, and BPF drops the ticks that a slower target does not need. It reopens the
 * timers after CPU hotplug or a suspend, and stops them on isolated CPUs where no target runs
 * (kernel/timer/isolation.h). It also attaches the hooks that follow the targets' processes. */
#pragma once

#include "service/sample/reader.h"
#include "service/sample/sampling_needs.h"

/* Called after the timers were reopened, when the set of CPUs may have changed. */
typedef int sampler_cpus_fn(void *context);

struct sampler;

struct sampler *sampler_new(sd_event *event, struct program *program, struct reader *reader,
			    sampler_cpus_fn *on_cpus, void *context);
void sampler_free(struct sampler *s);

/* Sets up the timers, the hooks and BPF's per-target settings. `needs` is indexed by target
 * number. */
int sampler_apply(struct sampler *s, const struct sampling_needs needs[static MAX_TARGETS]);
/* Call this when a target has begun to be sampled and is about to get its processes. It schedules a
 * check for the target's threads on isolated CPUs. */
void sampler_expect_target(struct sampler *s);
/* Call this once a slot. It notices CPUs that have gone online or offline, and isolated CPUs that
 * the targets have left. */
void sampler_tick(struct sampler *s);

const struct cpus *sampler_cpus(const struct sampler *s);
/* Whether the host has CPUs that must not be interrupted without need. */
bool sampler_has_isolated_cpus(const struct sampler *s);
/* Returns a note for the slot if samples are missing that cannot be counted as lost, or else
 * NULL. */
const char *sampler_note(const struct sampler *s);

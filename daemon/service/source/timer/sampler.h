/* The source of CPU samples: a timer on each CPU, for the highest frequency of any target. It also
 * attaches the hooks that follow the targets' processes. */
#pragma once

#include "service/sample/reader.h"
#include "service/sample/sampling_needs.h"

/* Told that the set of CPUs may have changed, after the timers were opened anew. */
typedef int sampler_cpus_fn(void *context);

struct sampler;

struct sampler *sampler_new(sd_event *event, struct program *program, struct reader *reader,
			    sampler_cpus_fn *on_cpus, void *context);
void sampler_free(struct sampler *s);

int sampler_apply(struct sampler *s, const struct sampling_needs needs[static MAX_TARGETS]);
/* A target has begun to be sampled, and is about to get its processes. */
void sampler_expect_target(struct sampler *s);
/* To be called once a slot: follows CPUs that come and go, or that targets leave. */
void sampler_tick(struct sampler *s);

const struct cpus *sampler_cpus(const struct sampler *s);
/* Whether the host has CPUs that must not be interrupted without need. */
bool sampler_has_isolated_cpus(const struct sampler *s);
/* A sentence for the slot's notes if samples are missing that cannot be counted, or NULL. */
const char *sampler_note(const struct sampler *s);

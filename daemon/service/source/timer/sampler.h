/* Runs in the kernel just what the targets need: the timers, for the highest frequency of any, and
 * the hooks. With no target, nothing of ours runs there. */
#pragma once

#include "config/settings.h"
#include "service/sample/resolver.h"

struct sampling_needs {
	unsigned frequency_hz; /* 0: no samples. */
	enum unwind_mode unwind;
	unsigned hooks; /* enum program_hooks */
	bool wall;
};

struct sampler;

struct sampler *sampler_new(sd_event *event, struct program *program, struct resolver *resolver);
void sampler_free(struct sampler *s);

/* If it fails, the target has no demand. */
int sampler_set(struct sampler *s, unsigned target_id, struct sampling_needs needs);
/* As waits_scan(). With `afresh`, every thread comes with its stack. */
int sampler_scan(struct sampler *s, bool afresh, GByteArray *threads);
/* To be called once a slot: follows CPUs that come and go or that targets leave, and calls
 * waits_pace(). */
void sampler_tick(struct sampler *s, uint64_t max_wakeups);
/* A sentence for the slot's notes if samples are missing that cannot be counted, or NULL. */
const char *sampler_note(const struct sampler *s);

/* Works out what a request for a profile is about, and which targets record that. Like profctl, it
 * takes a name for a target, and else for a service. */
#pragma once

#include <stdbool.h>

#include "serve/route.h"

struct subject {
	json_t *question;   /* The Query's target and filter. */
	GPtrArray *targets; /* json_t: what Status says of each enabled target that records it. */
};

/* Checks the parameters target, service, by and measure, and makes the question. Call
 * subject_clear() either way. */
int subject_read(const struct request *request, struct subject *ret, char **ret_error);
void subject_clear(struct subject *s);

/* Fills in the targets, which point into `status`, and fails if there is none or if they do not
 * record the measure. */
int subject_find_recording(struct subject *s, struct upstream *u, const json_t *status,
			   char **ret_error);
/* Fails unless the history has the subject and its measure in that range. */
int subject_check_recorded(const struct subject *s, struct upstream *u, json_t *range,
			   char **ret_error);

/* Returns a Query for the subject as a pprof profile. */
json_t *subject_profile_query(const struct subject *s, json_t *range);

/* Whether a target in the reply to Status is enabled. */
bool subject_is_enabled(const json_t *target);

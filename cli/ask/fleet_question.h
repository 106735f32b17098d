/* Builds the part of a Query that --fleet adds, and rejects options that do not go with it. */
#pragma once

#include <jansson.h>

#include "cli/args/formats.h"

/* Sets *ret to the `fleet` parameter for profd-fleet. Without --fleet, *ret is left unchanged. */
int fleet_question_build(const struct arguments *a, const struct format *format, int64_t now_ns,
			 json_t **ret, char **ret_error);

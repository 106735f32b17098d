/* The part of a question that --fleet adds, and what does not go with it. */
#pragma once

#include <jansson.h>

#include "cli/args/formats.h"

/* The parameter `fleet`, for profd-fleet; NULL without --fleet. */
int fleet_question_build(const struct arguments *a, const struct format *format, int64_t now_ns,
			 json_t **ret, char **ret_error);

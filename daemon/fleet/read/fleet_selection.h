/* Which of a service's slots a question is about. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

struct fleet_selection {
	/* Arrays of strings, or NULL: globs, and NAME=VALUE. */
	json_t *hosts, *labels;
	/* What a baseline has taken for itself. */
	json_t *other_hosts, *other_labels;
	int64_t since_ns, until_ns; /* INT64_MIN and INT64_MAX where open. */
};

/* Makes `baseline` like `range` but for what `wanted` has: {hosts?, labels?, range?}. Where the two
 * cover the same time and `range` names no host, or no value of a label, it is left the others. */
void fleet_selection_split(struct fleet_selection *range, const json_t *wanted,
			   struct fleet_selection *baseline);
void fleet_selection_clear(struct fleet_selection *s);

/* Appends a condition on the table `slots`. */
void fleet_selection_put_condition(GString *sql, const char *service,
				   const struct fleet_selection *s);
/* The same for `stacks` and `frames`, and the days between two moments. */
void fleet_selection_put_days(GString *sql, const char *service, int64_t since_ns,
			      int64_t until_ns);

/* "web-*, region=eu", or "". The caller g_free()s it. */
char *fleet_selection_describe(const struct fleet_selection *s);

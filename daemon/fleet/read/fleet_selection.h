/* A selection says which of a service's slots a query is about, by host, label and time. This
 * module turns it into SQL conditions. The column `service` has a service's name in the table
 * `shares`, and a target's in all others. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

struct fleet_selection {
	/* Arrays of strings, or NULL. Hosts are globs, and labels are NAME=VALUE. */
	json_t *hosts, *labels;
	/* Hosts and labels that are excluded, because the baseline selects them. */
	json_t *other_hosts, *other_labels;
	int64_t since_ns, until_ns; /* INT64_MIN and INT64_MAX where open. */
};

/* Makes `baseline` a copy of `range`, overridden by `wanted`: {hosts?, labels?, range?}. If
 * `wanted` has no range, the two cover the same time. Then `range` is changed to exclude the
 * baseline's hosts and label values, except where it names hosts or values of that label itself. */
void fleet_selection_split(struct fleet_selection *range, const json_t *wanted,
			   struct fleet_selection *baseline);
void fleet_selection_clear(struct fleet_selection *s);

/* Appends a condition on the table `slots` or `shares`. Without `service`, any will do. */
void fleet_selection_put_condition(GString *sql, const char *service,
				   const struct fleet_selection *s);
/* Appends a condition on the table `extras`, which takes at least the selection's rows. */
void fleet_selection_put_blocks(GString *sql, const char *service, const struct fleet_selection *s);
/* Appends a condition on the table `stacks` or `frames`, for the days between the two times. */
void fleet_selection_put_days(GString *sql, GHashTable *targets, int64_t since_ns,
			      int64_t until_ns);

/* Returns text such as "web-*, region=eu", or "". The caller g_free()s it. */
char *fleet_selection_describe(const struct fleet_selection *s);

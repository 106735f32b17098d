/* Finds the service that a NAME stands for, among those that some censuses have. In order of
 * preference, NAME is a service, a service with ".service" added, a pod, a container, or the last
 * parts of a service's name, such as "web/nginx" for "shop/web/nginx". */
#pragma once

#include "query/scope/census.h"

/* All of these are NULL if nothing matches. */
struct service_match {
	char *service, *instance; /* As in struct filter. */
	/* Set in their place if NAME could stand for several services: a list, for a message. */
	char *choices;
};

/* Returns NAME as it would be stored, which is printable and of bounded length. The caller
 * g_free()s it. */
char *service_names_as_stored(const char *name);

/* `name` must be as stored. Returns whether anything matches. */
bool service_names_match(GPtrArray *censuses, const char *name, struct service_match *ret);
void service_match_clear(struct service_match *m);

/* Returns a list of the few services and targets whose names are nearest, or NULL if none is near.
 * The caller g_free()s it. */
char *service_names_nearest(GPtrArray *censuses, const char *name);

/* Whether any of the censuses has a service. */
bool service_names_exist(GPtrArray *censuses);

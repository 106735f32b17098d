/* An endpoint says how to reach ClickHouse: the URL, the database, the credentials and the CA file.
 * It comes from the settings or from the argument of --fleet. */
#pragma once

#include "config/settings.h"

struct endpoint {
	char *url, *database;
	char *user, *password, *ca_path; /* Each may be NULL. */
};

/* Makes the endpoint for `fleet init` and `fleet push`. */
int endpoint_from_settings(const struct settings *s, struct endpoint **ret, char **ret_error);
/* Makes the endpoint for --fleet, whose URL may end in ?database=NAME. The settings may be NULL.
 * They are used only if they name the same server, so that their password never goes to another. */
int endpoint_from_url(const char *url, const char *credentials_path, const struct settings *s,
		      struct endpoint **ret, char **ret_error);
void endpoint_free(struct endpoint *e);
DEFINE_AUTO_FREE(endpoint)

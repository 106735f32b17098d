/* Where ClickHouse is, and who we are to it. */
#pragma once

#include "config/settings.h"

struct endpoint {
	char *url, *database;
	char *user, *password, *ca_path; /* Or NULL. */
};

/* For `fleet init` and `fleet push`. */
int endpoint_from_settings(const struct settings *s, struct endpoint **ret, char **ret_error);
/* For --fleet, whose URL may end in ?database=NAME. The settings, which may be NULL, count only if
 * they name that server: their password is not for any other. */
int endpoint_from_url(const char *url, const char *credentials_path, const struct settings *s,
		      struct endpoint **ret, char **ret_error);
void endpoint_free(struct endpoint *a);
DEFINE_AUTO_FREE(endpoint)

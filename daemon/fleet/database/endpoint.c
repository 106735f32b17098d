#include "fleet/database/endpoint.h"

#include <fcntl.h>

#include "base/failure.h"
#include "base/os/file.h"
#include "config/keys.h"

#define DEFAULT_DATABASE "profd"
#define CREDENTIAL_NAME "clickhouse"
#define MAX_CREDENTIALS_BYTES 4096
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void endpoint_free(struct endpoint *e)
{
	if (!e)
		return;
	g_free(e->url);
	g_free(e->database);
	g_free(e->user);
	g_free(e->password);
	g_free(e->ca_path);
	g_free(e);
}

/* Reads USER:PASSWORD from a file. No error message quotes any of the file's content. */
static int read_credentials(struct endpoint *e, const char *path, bool is_optional,
			    char **ret_error)
{
	g_autofree char *text = NULL;
	int r = file_read(AT_FDCWD, path, MAX_CREDENTIALS_BYTES, &text, NULL);
	if (is_optional && (r == -ENOENT || (r == 0 && !text[strspn(text, "\r\n")])))
		return 0;
	if (r < 0)
		return fail_with(ret_error, -r, "Cannot read the credentials in %s: %s.", path,
				 g_strerror(-r));
	char *line = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
	char *end = line + strcspn(line, "\r\n");
	char *colon = memchr(line, ':', end - line);
	if (!colon || colon == line || end[strspn(end, " \t\r\n")])
		return fail_with(ret_error, EINVAL, "%s must hold one line, USER:PASSWORD.", path);
	e->user = g_strndup(line, colon - line);
	e->password = g_strndup(colon + 1, end - colon - 1);
	return 0;
}

static int find_credentials(struct endpoint *e, const struct clickhouse_settings *s,
			    char **ret_error)
{
	if (s->credentials_path)
		return read_credentials(e, s->credentials_path, false, ret_error);
	const char *folder = g_getenv("CREDENTIALS_DIRECTORY");
	g_autofree char *path = folder ? g_build_filename(folder, CREDENTIAL_NAME, NULL) : NULL;
	return path ? read_credentials(e, path, true, ret_error) : 0;
}

int endpoint_from_settings(const struct settings *s, struct endpoint **ret, char **ret_error)
{
	if (!s->clickhouse.url)
		return fail_with(ret_error, EINVAL,
				 "The settings name no ClickHouse server. Add to them: fleet: "
				 "{clickhouse: {url: \"http://HOST:8123\"}}");
	return endpoint_from_url(s->clickhouse.url, NULL, s, ret, ret_error);
}

static bool is_same_url(const char *a, const char *b)
{
	size_t a_length = strlen(a) - g_str_has_suffix(a, "/");
	size_t b_length = strlen(b) - g_str_has_suffix(b, "/");
	return a_length == b_length && g_ascii_strncasecmp(a, b, a_length) == 0;
}

static bool names_server(const struct clickhouse_settings *s, const char *url)
{
	for (char **node = s->nodes; node && *node; node++)
		if (is_same_url(*node, url))
			return true;
	return s->url && is_same_url(s->url, url);
}

int endpoint_from_url(const char *url, const char *credentials_path, const struct settings *s,
		      struct endpoint **ret, char **ret_error)
{
	auto_free(endpoint) e = g_new0(struct endpoint, 1);
	g_auto(GStrv) parts = g_strsplit(url, "?database=", 2);
	g_autofree char *problem =
		value_server_url.parse(&(struct key){0}, parts[0] ?: "", &e->url);
	if (!problem && parts[1] && strpbrk(parts[1], "&=@"))
		problem = g_strdup("the URL may have no parameter but database");
	if (!problem && parts[1])
		problem = value_sql_name.parse(&(struct key){0}, parts[1], &e->database);
	if (problem)
		return fail_with(ret_error, EINVAL, "--fleet: %s.", problem);

	const struct clickhouse_settings *known =
		s && names_server(&s->clickhouse, e->url) ? &s->clickhouse : NULL;
	if (!e->database)
		e->database =
			g_strdup(known && known->database ? known->database : DEFAULT_DATABASE);
	e->ca_path = known ? g_strdup(known->ca_path) : NULL;
	int r = credentials_path ? read_credentials(e, credentials_path, false, ret_error)
		: known          ? find_credentials(e, known, ret_error)
				 : 0;
	if (r == 0)
		*ret = g_steal_pointer(&e);
	return r;
}

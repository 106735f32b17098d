#include "config/settings.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "base/os/file.h"
#include "config/keys.h"
#include "config/reader.h"

/* Fills in the defaults that depend on other keys or on the host. */
static void complete(struct settings *s)
{
	/* A pod's host name is its own, so it is told the node's. */
	const char *given = getenv("PROFD_HOST_NAME");
	if (!s->host && given && *given)
		s->host = g_utf8_make_valid(given, (gssize)strnlen(given, 255));
	/* g_get_host_name() caches its result, so a reload would not see a new host name. */
	struct utsname names;
	if (!s->host && uname(&names) == 0)
		s->host = g_utf8_make_valid(names.nodename, -1);
	for (guint i = 0; i < s->targets->len; i++) {
		struct target_settings *t = s->targets->pdata[i];
		if (!t->frequency_hz)
			t->frequency_hz = s->frequency_hz;
		if (t->unwind == N_UNWIND_MODES)
			t->unwind = s->unwind;
		if (t->threads && !*t->threads)
			g_clear_pointer(&t->threads, g_strfreev);
	}
}

int settings_load(const char *path, struct settings **ret, char **ret_error)
{
	const char *file = path ? path : SETTINGS_DEFAULT_PATH;
	g_autofree char *text = NULL;
	size_t size = 0;
	int r = file_read(AT_FDCWD, file, SETTINGS_MAX_BYTES, &text, &size);
	if (r == -EFBIG) {
		*ret_error = g_strdup_printf("%s: larger than the limit of %d KiB", file,
					     SETTINGS_MAX_BYTES >> 10);
		return r;
	}
	if (r < 0 && (path || r != -ENOENT)) {
		*ret_error = g_strdup_printf("%s: cannot be read: %s", file, g_strerror(-r));
		return r;
	}

	auto_free(settings) s = g_new0(struct settings, 1);
	keys_preset(settings_keys, s);
	r = reader_read(file, text ? text : "", size, s, ret_error);
	if (r < 0)
		return r;
	complete(s);
	*ret = g_steal_pointer(&s);
	return 0;
}

const struct incident_settings *settings_incidents(const struct settings *s, const char *target)
{
	for (guint i = 0; i < s->targets->len; i++) {
		const struct target_settings *t = s->targets->pdata[i];
		if (g_str_equal(t->name, target))
			return &t->incidents;
	}
	return &s->incidents;
}

void settings_free(struct settings *s)
{
	if (!s)
		return;
	keys_clear(settings_keys, s);
	g_free(s);
}

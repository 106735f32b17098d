#include "service/select/unit.h"

#include <glib.h>

#define SYSTEMD "org.freedesktop.systemd1"
#define TIMEOUT_US (5 * G_USEC_PER_SEC)

/* Appends a path component. Like systemd, this puts "_" before a name that could clash with the
 * file of a cgroup controller, such as "cpu.stat". */
static void append_escaped(GString *path, const char *name)
{
	static const char *const reserved[] = {"cgroup", "cpu",  "cpuacct", "cpuset",  "io",
					       "blkio",  "pids", "memory",  "devices", NULL};
	g_autofree char *stem = g_strndup(name, strrchr(name, '.') - name);
	bool clashes = name[0] == '_' || g_strv_contains(reserved, stem);
	g_string_append_printf(path, "/%s%s", clashes ? "_" : "", name);
}

char *unit_cgroup_path(const char *slice, const char *unit)
{
	bool is_slice = g_str_has_suffix(unit, ".slice");
	if (is_slice)
		slice = unit;
	GString *path = g_string_new(NULL);
	if (!g_str_equal(slice, "-.slice")) {
		/* a-b.slice is inside a.slice. */
		for (const char *dash = slice; (dash = strchr(dash, '-')); dash++) {
			g_autofree char *parent =
				g_strdup_printf("%.*s.slice", (int)(dash - slice), slice);
			append_escaped(path, parent);
		}
		append_escaped(path, slice);
	}
	if (!is_slice)
		append_escaped(path, unit);
	if (!path->len)
		g_string_append_c(path, '/');
	return g_string_free(path, FALSE);
}

bool unit_owns_cgroup(const char *unit, const char *cgroup)
{
	const char *slash = strrchr(cgroup, '/');
	return slash && g_str_equal(unit, slash + 1 + (slash[1] == '_'));
}

/* Connects to the system bus, unless the connection is still alive. Nobody reads it between
 * lookups, so its pending input must be processed to find out whether the bus was restarted. */
static int connect_bus(sd_bus **bus)
{
	while (*bus && sd_bus_process(*bus, NULL) > 0)
		continue;
	if (*bus && sd_bus_is_open(*bus) > 0)
		return 0;
	*bus = sd_bus_close_unref(*bus);
	int r = sd_bus_open_system(bus);
	return r < 0 ? r : sd_bus_set_method_call_timeout(*bus, TIMEOUT_US);
}

static int ask(sd_bus **bus, const char *unit, sd_bus_error *error, char **ret_cgroup,
	       bool *ret_exists)
{
	/* ControlGroup and Slice are on the interface of the unit's type, such as Service. */
	const char *type = strrchr(unit, '.') + 1;
	g_autofree char *interface =
		g_strdup_printf(SYSTEMD ".%c%s", g_ascii_toupper(type[0]), type + 1);
	g_autofree char *path = NULL, *id = NULL, *state = NULL, *slice = NULL, *cgroup = NULL;
	const struct {
		const char *interface, *name;
		char **value;
	} properties[] = {
		{SYSTEMD ".Unit", "Id", &id},
		{SYSTEMD ".Unit", "LoadState", &state},
		{interface, "Slice", &slice},
		{interface, "ControlGroup", &cgroup},
	};

	int r = connect_bus(bus);
	if (r >= 0)
		r = sd_bus_path_encode("/org/freedesktop/systemd1/unit", unit, &path);
	for (size_t i = 0; i < G_N_ELEMENTS(properties) && r >= 0; i++)
		r = sd_bus_get_property_string(*bus, SYSTEMD, path, properties[i].interface,
					       properties[i].name, error, properties[i].value);
	if (r < 0)
		return r;
	*ret_exists = g_strcmp0(state, "not-found") != 0;
	*ret_cgroup = cgroup && *cgroup
			      ? g_steal_pointer(&cgroup)
			      : unit_cgroup_path(slice && *slice ? slice : "system.slice", id);
	return 0;
}

int unit_find_cgroup(sd_bus **bus, const char *unit, char **ret_cgroup, bool *ret_exists,
		     char **ret_error)
{
	__attribute__((cleanup(sd_bus_error_free))) sd_bus_error error = SD_BUS_ERROR_NULL;
	int r = ask(bus, unit, &error, ret_cgroup, ret_exists);
	if (r < 0) {
		*ret_error = g_strdup_printf(
			"Cannot ask systemd about %s on the system bus: %s. Without systemd and "
			"D-Bus, select by cgroup, pid, comm or exe.",
			unit, error.message ? error.message : g_strerror(-r));
		*bus = sd_bus_close_unref(*bus);
	}
	return r;
}

int unit_is_changing(sd_bus **bus, const char *unit)
{
	g_autofree char *path = NULL, *state = NULL;
	int r = connect_bus(bus);
	if (r >= 0)
		r = sd_bus_path_encode("/org/freedesktop/systemd1/unit", unit, &path);
	if (r >= 0)
		r = sd_bus_get_property_string(*bus, SYSTEMD, path, SYSTEMD ".Unit", "ActiveState",
					       NULL, &state);
	if (r < 0) {
		*bus = sd_bus_close_unref(*bus);
		return r;
	}
	return g_str_has_suffix(state, "ing");
}

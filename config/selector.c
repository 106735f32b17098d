/* Validates and normalizes selectors, which say what processes a target records. The settings file
 * and the socket share these rules. */
#include "config/settings.h"

#include <limits.h>
#include <string.h>

#define UNIT_NAME_MAX 255
#define UNIT_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ":-_.\\@"
#define COMM_MAX 15
#define PID_MAX (4 << 20)
#define CGROUP_MOUNT "/sys/fs/cgroup/"

const char *const selector_kind_names[] = {"unit", "cgroup", "pid",       "comm",
					   "exe",  "all",    "container", NULL};
const char *const unwind_mode_names[] = {"auto", "fp", NULL};

/* Returns the normalized value, or NULL with *ret_rule set to the rule that the value breaks. */
typedef char *normalizer(const char *value, const char **ret_rule);

bool selector_has_glob(const char *value)
{
	return strpbrk(value, "*?[");
}

bool selector_has_unit_suffix(const char *name)
{
	static const char *const with_processes[] = {".service", ".scope", ".slice", ".socket",
						     ".mount",   ".swap",  NULL};
	return strrchr(name, '.') && g_strv_contains(with_processes, strrchr(name, '.'));
}

/* A glob gets no suffix, so that it can match units of any type. */
static char *normalize_unit(const char *value, const char **ret_rule)
{
	static const char *const without[] = {".target", ".timer",     ".path",
					      ".device", ".automount", NULL};

	const char *suffix = strrchr(value, '.') ? strrchr(value, '.') : "";
	bool is_glob = selector_has_glob(value);
	g_autofree char *unit = g_strconcat(
		value, is_glob || selector_has_unit_suffix(value) ? "" : ".service", NULL);
	size_t length = strspn(unit, is_glob ? UNIT_CHARACTERS "*?[]!^" : UNIT_CHARACTERS);

	if (unit[length] || length > UNIT_NAME_MAX || strchr(".@", unit[0]))
		*ret_rule =
			"is not a unit's name, such as redis or redis.service, or a glob of names";
	else if (g_strv_contains(without, suffix))
		*ret_rule =
			"is a kind of unit that has no processes; name a service, scope or slice";
	else if (!is_glob && strrchr(unit, '.')[-1] == '@')
		*ret_rule = "is a template; name one instance of it, or put * after the @ for all";
	else
		return g_steal_pointer(&unit);
	return NULL;
}

/* Also accepts what people paste: a "0::" line from /proc/PID/cgroup, or a path under
 * /sys/fs/cgroup. */
static char *normalize_cgroup(const char *value, const char **ret_rule)
{
	g_autofree char *slashed =
		g_strconcat("/", value + (g_str_has_prefix(value, "0::") ? 3 : 0), "/", NULL);
	if (strstr(slashed, "/../")) {
		*ret_rule = "has \"..\" in it; give the cgroup's path from /";
		return NULL;
	}
	g_autofree char *path = g_canonicalize_filename(slashed + strspn(slashed, "/"), "/");
	g_autofree char *folder = g_strconcat(path, "/", NULL);
	if (g_str_has_prefix(folder, CGROUP_MOUNT))
		return g_canonicalize_filename(folder + strlen(CGROUP_MOUNT), "/");
	return g_steal_pointer(&path);
}

/* `docker inspect` shows a name with a slash before it. */
static char *normalize_container(const char *value, const char **ret_rule)
{
	g_autofree char *text = g_strstrip(g_strdup(value));
	const char *name = text + strspn(text, "/");
	if (*name)
		return g_strconcat(name, g_str_has_suffix(name, "/") ? "*" : "", NULL);
	*ret_rule = "is not a container's name, such as web or shop/api/server, or a glob of names";
	return NULL;
}

static char *normalize_pid(const char *value, const char **ret_rule)
{
	guint64 pid;
	if (g_ascii_string_to_unsigned(value, 10, 1, PID_MAX, &pid, NULL))
		return g_strdup_printf("%u", (unsigned)pid);
	*ret_rule = "is not a process id, a whole number from 1 to 4194304";
	return NULL;
}

/* The kernel keeps only COMM_MAX bytes of a name, even if that splits a character. */
static char *normalize_comm(const char *value, const char **ret_rule)
{
	return g_strndup(value, COMM_MAX);
}

static char *normalize_exe(const char *value, const char **ret_rule)
{
	if (value[0] == '/' && !g_str_has_suffix(value, "/"))
		return g_strdup(value);
	*ret_rule = "is not the absolute path of a program; comm selects by name";
	return NULL;
}

int selector_normalize(enum selector_kind kind, const char *value, char **ret, char **ret_error)
{
	static normalizer *const normalizers[N_SELECTOR_KINDS] = {
		[SELECT_UNIT] = normalize_unit, [SELECT_CGROUP] = normalize_cgroup,
		[SELECT_PID] = normalize_pid,   [SELECT_COMM] = normalize_comm,
		[SELECT_EXE] = normalize_exe,   [SELECT_CONTAINER] = normalize_container,
	};
	if (kind == SELECT_ALL) {
		*ret = g_strdup("");
		return 0;
	}
	if (!value || !*value || strlen(value) >= PATH_MAX) {
		*ret_error = g_strdup_printf("the %s must have from 1 to %d bytes",
					     selector_kind_names[kind], PATH_MAX - 1);
		return -EINVAL;
	}

	const char *rule = NULL;
	char *normal = normalizers[kind](value, &rule);
	if (!normal) {
		*ret_error = g_strdup_printf("\"%s\" %s", value, rule);
		return -EINVAL;
	}
	*ret = normal;
	return 0;
}

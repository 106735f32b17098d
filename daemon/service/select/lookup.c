#include "service/select/lookup.h"

#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <mntent.h>

#include "base/clock.h"
#include "base/os/file.h"
#include "base/text/parse.h"
#include "base/text/target_name.h"
#include "service/loop/alarm.h"
#include "service/loop/lane.h"
#include "service/select/cgroup.h"
#include "service/select/pattern.h"
#include "service/select/unit.h"
#include "track/elf_client/elf_helper.h"
#include "track/files/trouble.h"

#define MAX_PROC_FILE_BYTES (64 << 20)
#define NAMING_POLL_NS (5 * NSEC_PER_MSEC)

struct lookups {
	struct lane *lane;
	sd_bus *bus;   /* Used only by the lane's thread. */
	GQueue naming; /* The lookups that wait for containers' names. */
	struct alarm poll;
};

struct lookup {
	struct lane_job job;
	struct lookups *all;
	char *name;
	struct directory *directory;
	struct found found;
	struct found container; /* What `name` stands for if a container has it. */
	lookup_fn *done;
	void *context;
};

static void found_clear(struct found *f)
{
	g_free(f->selector.value);
	g_free(f->selector.birth);
	g_free(f->error);
	g_free(f->value);
	g_free(f->folder);
	survey_free(f->survey);
	*f = (struct found){0};
}

static char *read_text(const char *path)
{
	char *text = NULL;
	file_read(AT_FDCWD, path, MAX_PROC_FILE_BYTES, &text, NULL);
	return text;
}

static unsigned count_cgroup_processes(char *folder)
{
	unsigned n_processes = 0;
	FTS *tree =
		fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		g_autofree char *pids = g_str_equal(entry->fts_name, "cgroup.procs")
						? read_text(entry->fts_path)
						: NULL;
		for (const char *at = pids; at && *at; at++)
			n_processes += *at == '\n';
	}
	if (tree)
		fts_close(tree);
	return n_processes;
}

/* Returns the mount point of the cgroup v1 hierarchy that `path` seems to refer to, or NULL. */
static char *find_v1_mount(const char *path)
{
	/* /sys/fs/cgroup/cpu is a link to cpu,cpuacct, and the cgroup itself may not be there yet.
	 */
	g_autofree char *first =
		g_strdup_printf("/sys/fs/cgroup/%.*s", (int)strcspn(path + 1, "/"), path + 1);
	g_autofree char *top = realpath(first, NULL);
	g_autofree char *slashed = g_strconcat(path, "/", NULL);
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *mount = NULL, strings[2 * PATH_MAX];
	for (struct mntent m;
	     mounts && !mount && getmntent_r(mounts, &m, strings, sizeof(strings));) {
		if (!g_str_equal(m.mnt_type, "cgroup"))
			continue;
		g_autofree char *prefix = g_strconcat(m.mnt_dir, "/", NULL);
		g_autofree char *inside = g_strconcat(m.mnt_dir, path, NULL);
		if (g_strcmp0(top, m.mnt_dir) == 0 || g_str_has_prefix(slashed, prefix) ||
		    count_cgroup_processes(inside))
			mount = g_strdup(m.mnt_dir);
	}
	if (mounts)
		endmntent(mounts);
	return mount;
}

/* For a path that is missing from cgroup v2: returns an error message if it refers to cgroup v1,
 * and so will never appear. Otherwise returns NULL. */
static char *explain_v1(const char *path)
{
	static const char remedy[] = "profd selects by cgroup v2 only: give the path after \"0::\" "
				     "in /proc/PID/cgroup, or select by pid, comm or exe.";
	if (g_regex_match_simple("^/[1-9][0-9]*:[^/:]+:(/|$)", path, 0, 0))
		return g_strdup_printf("%s is a cgroup v1 line of /proc/PID/cgroup. %s", path + 1,
				       remedy);
	g_autofree char *mount = find_v1_mount(path);
	return mount ? g_strdup_printf("That cgroup is in the v1 hierarchy at %s. %s", mount,
				       remedy)
		     : NULL;
}

static bool check_mount(struct found *f)
{
	if (!cgroup_mount())
		f->error = g_strdup("This host has no cgroup2 file system mounted. Select by pid, "
				    "comm or exe.");
	return !f->error;
}

static void take_survey(struct found *f)
{
	if (check_mount(f))
		f->survey = survey_take(&(struct selector){f->selector.kind, f->value});
}

/* Brackets around one character, as in job[1], offer no choice, and so are part of a name. */
static bool is_meant_as_glob(const char *path)
{
	return g_regex_match_simple("[*?]|\\[[^]]{2,}]", path, G_REGEX_RAW, 0);
}

/* Finds the directory of the cgroup f->value, and counts its processes. Returns whether the cgroup
 * exists. */
static bool locate_cgroup(struct found *f)
{
	if (!check_mount(f))
		return false;
	const char *mount = cgroup_mount();
	/* On a host that also has cgroup v1, v2 is mounted at /sys/fs/cgroup/unified. Normalizing a
	 * selector strips only /sys/fs/cgroup, so the rest of the mount point is stripped here. */
	g_autofree char *whole = g_strconcat("/sys/fs/cgroup", f->value, "/", NULL);
	g_autofree char *prefix = g_strconcat(mount, "/", NULL);
	bool names_mount = g_str_has_prefix(whole, prefix) && !g_str_equal(mount, "/sys/fs/cgroup");
	if (f->selector.kind == SELECT_CGROUP && names_mount) {
		g_free(f->value);
		f->value = g_canonicalize_filename(whole + strlen(prefix), "/");
	}
	f->folder = g_strconcat(mount, f->value, NULL);
	f->n_processes = count_cgroup_processes(f->folder);
	bool exists = g_file_test(f->folder, G_FILE_TEST_IS_DIR);
	if (!exists && f->selector.kind == SELECT_CGROUP && !names_mount)
		f->error = explain_v1(f->value);
	/* A cgroup's name may have any character, so a path that exists is not taken as a glob. */
	if (!exists && !f->error && f->selector.kind == SELECT_CGROUP &&
	    is_meant_as_glob(f->value)) {
		g_clear_pointer(&f->folder, g_free);
		take_survey(f);
	}
	return exists;
}

/* Returns the process's birth, or NULL if there is no such process. A birth is "BOOT_ID/TICKS",
 * where TICKS is the start time on the host's clock. It distinguishes the process from others that
 * get the same pid, even after a reboot. */
static char *read_birth(const char *pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%s/stat", pid);
	g_autofree char *stat = read_text(path);
	g_autofree char *boot = read_text("/proc/sys/kernel/random/boot_id");
	const char *after_name = stat ? strrchr(stat, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(after_name ? after_name : "", " ", 22);
	if (g_strv_length(fields) < 22)
		return NULL;
	/* The kernel adds the offset of the reader's time namespace, and lets the sum wrap. */
	int64_t tick_ns = (int64_t)NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	uint64_t shown_ns = strtoull(fields[20], NULL, 10) * (uint64_t)tick_ns;
	int64_t start_ns = (int64_t)(shown_ns - (uint64_t)clock_offset_ns(CLOCK_BOOTTIME));
	return g_strdup_printf("%s/%" PRId64, boot ? g_strchomp(boot) : "", start_ns / tick_ns);
}

/* Allows a difference of one tick, because the same start time can be rounded differently when it
 * is read in two time namespaces. */
static bool is_same_birth(const char *a, const char *b)
{
	size_t boot_size = strcspn(a, "/") + 1;
	if (!strchr(a, '/') || strncmp(a, b, boot_size) != 0)
		return false;
	uint64_t a_ticks = strtoull(a + boot_size, NULL, 10);
	uint64_t b_ticks = strtoull(b + boot_size, NULL, 10);
	return MAX(a_ticks, b_ticks) - MIN(a_ticks, b_ticks) <= 1;
}

static void look_up_pid(struct found *f)
{
	g_autofree char *birth = read_birth(f->value);
	if (f->selector.birth && !(birth && is_same_birth(birth, f->selector.birth)))
		f->error = g_strdup_printf("Process %s has ended.", f->value);
	else if (!birth)
		f->error = g_strdup_printf("There is no process %s.", f->value);
	else if (!f->selector.birth)
		f->selector.birth = g_steal_pointer(&birth);
}

static bool is_folder(const char *path)
{
	auto_close int root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	auto_close int fd = foreign_open(root_fd, path, FOREIGN_IN_ROOT | FOREIGN_FOLDER, NULL);
	return fd >= 0;
}

static void look_up_exe(struct found *f)
{
	const char *path = f->selector.value;
	int r = foreign_real_path(path, &f->value);
	f->exists = r == 0;
	/* A program in a container may not exist on the host. It is matched by its path inside the
	 * container. */
	if (r < 0)
		f->value = g_strdup(path);
	if (trouble_is(r))
		f->error = g_strdup_printf("Cannot look up %s: %s.", path, elf_helper_error(r));
	else if (r == 0 && is_folder(f->value))
		f->error = g_strdup_printf("%s is a folder, not a program.", path);
}

static void look_up(struct lookups *l, struct found *f)
{
	enum selector_kind kind = f->selector.kind;
	const char *value = f->selector.value;
	if (kind == SELECT_CONTAINER || (kind == SELECT_UNIT && selector_has_glob(value))) {
		f->value = g_strdup(value);
		take_survey(f);
		return;
	}
	if (kind == SELECT_UNIT) {
		if (unit_find_cgroup(&l->bus, value, &f->value, &f->exists, &f->error) == 0)
			locate_cgroup(f);
		return;
	}
	if (kind == SELECT_EXE) {
		look_up_exe(f);
		return;
	}
	f->value = g_strdup(value);
	f->exists = kind != SELECT_CGROUP || locate_cgroup(f);
	if (kind == SELECT_PID)
		look_up_pid(f);
}

static char **list_comms(void)
{
	g_autoptr(GStrvBuilder) comms = g_strv_builder_new();
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	for (const char *pid; proc && (pid = g_dir_read_name(proc));) {
		g_autofree char *path = g_strdup_printf("/proc/%s/comm", pid);
		g_autofree char *text = g_ascii_isdigit(pid[0]) ? read_text(path) : NULL;
		if (!text || !g_str_has_suffix(text, "\n"))
			continue;
		text[strlen(text) - 1] = '\0';
		/* Only valid target names can be typed as NAME, and they are safe to print. */
		if (target_name_valid(text))
			g_strv_builder_add(comms, text);
	}
	return g_strv_builder_end(comms);
}

static bool try_as(struct lookups *l, struct found *f, enum selector_kind kind, const char *name)
{
	found_clear(f);
	f->selector.kind = kind;
	if (selector_normalize(kind, name, &f->selector.value, &f->error) == 0)
		look_up(l, f);
	return !f->error && f->exists;
}

static void guess(struct lookups *l, struct found *f, struct found *container, const char *name)
{
	if (try_as(l, f, SELECT_UNIT, name))
		return;
	bool asked_systemd = !f->error;
	try_as(l, container, SELECT_CONTAINER, name);
	g_auto(GStrv) comms = list_comms();
	if (try_as(l, f, SELECT_COMM, name) &&
	    g_strv_contains((const char *const *)comms, f->value))
		return;
	found_clear(f);
	const char *nearest = parse_nearest(name, (const char *const *)comms);
	g_autofree char *hint = nearest ? g_strdup_printf(" Did you mean %s?", nearest) : NULL;
	f->error = g_strdup_printf(
		"There is no target%s, container or running process named \"%s\"%s.%s Say what to "
		"record with "
		"--unit, --container, --cgroup, --pid, --comm, --exe or --all.",
		asked_systemd ? ", unit" : "", name,
		asked_systemd ? "" : ", and systemd could not be asked for a unit", hint ?: "");
}

static void run_lookup(struct lane_job *job)
{
	struct lookup *l = (struct lookup *)job;
	if (l->name)
		guess(l->all, &l->found, &l->container, l->name);
	else
		look_up(l->all, &l->found);
}

/* Returns the result whose containers are to be named before the lookup is done, or NULL. */
static struct found *found_to_name(struct lookup *l)
{
	struct found *f = l->name ? &l->container : &l->found;
	return l->directory && f->survey && f->selector.kind == SELECT_CONTAINER ? f : NULL;
}

static void suggest_container(struct found *f, const struct found *container)
{
	g_autofree char *nearest = pattern_nearest(&container->selector, container->survey->others);
	g_autofree char *error = f->error;
	f->error = g_strconcat(error, nearest ? " Containers with a name like it: " : NULL, nearest,
			       ".", NULL);
}

static void call_back(struct lookup *l)
{
	struct found *named = found_to_name(l);
	if (named)
		survey_name_containers(named->survey, &named->selector);
	if (named && l->found.error)
		suggest_container(&l->found, named);
	l->done(l->context, named && named->survey->matches->len ? named : &l->found);
	found_clear(&l->found);
	found_clear(&l->container);
	g_free(l->name);
	g_free(l);
}

static void on_poll(void *lookups)
{
	struct lookups *all = lookups;
	for (struct lookup *l; (l = g_queue_peek_head(&all->naming));) {
		if (!survey_is_named(found_to_name(l)->survey)) {
			alarm_set_in(&all->poll, NAMING_POLL_NS);
			return;
		}
		call_back(g_queue_pop_head(&all->naming));
	}
}

static void finish_lookup(struct lane_job *job)
{
	struct lookup *l = (struct lookup *)job;
	if (!found_to_name(l)) {
		call_back(l);
		return;
	}
	survey_find_instances(found_to_name(l)->survey, l->directory);
	g_queue_push_tail(&l->all->naming, l);
	on_poll(l->all);
}

void lookup_request(struct lookups *all, struct directory *directory, const char *name,
		    const struct selector *selector, lookup_fn *done, void *context)
{
	struct lookup *l = g_new(struct lookup, 1);
	*l = (struct lookup){
		.job = {run_lookup, finish_lookup},
		.all = all,
		.name = selector->value ? NULL : g_strdup(name),
		.directory = directory,
		.found.selector = {selector->kind, g_strdup(selector->value),
				   g_strdup(selector->birth)},
		.done = done,
		.context = context,
	};
	lane_push(all->lane, &l->job);
}

void lookup_selector(struct lookups *l, const struct selector *selector, lookup_fn *done,
		     void *context)
{
	lookup_request(l, NULL, NULL, selector, done, context);
}

struct lookups *lookups_new(sd_event *event)
{
	struct lookups *l = g_new0(struct lookups, 1);
	l->lane = lane_new(event, "lookups", 1);
	l->poll = (struct alarm){event, on_poll, l};
	return l;
}

void lookups_finish(struct lookups *l)
{
	lane_finish(l->lane);
}

void lookups_free(struct lookups *l)
{
	if (!l)
		return;
	lane_finish(l->lane);
	while (!g_queue_is_empty(&l->naming))
		call_back(g_queue_pop_head(&l->naming));
	lane_free(l->lane);
	alarm_clear(&l->poll);
	sd_bus_close_unref(l->bus);
	g_free(l);
}

/* A host made of a folder of files, with a target whose vitals are read from it. Like
 * simulated_time.h, this is included once. */
#pragma once

#include <fcntl.h>
#include <glib/gprintf.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "service/discovery/cgroup_role.h"
#include "service/select/cgroup.h"
#include "service/source/vitals/target_vitals.h"
#include "store/slot/value_names.h"
#include "tests/unit/simulated_time.h"
#include "tests/unit/unit.h"

#define SECOND NSEC_PER_SEC
#define MIB (UINT64_C(1) << 20)
#define ABSENT UINT64_MAX
#define N_CPUS 2

static struct host {
	const char *folder;
	char *cgroups, *proc, *sys;
	struct meters *meters;
	struct vitals_room room;
	GHashTable *instances; /* By path. */

	struct target_vitals *target;
	bool is_host, is_absent;
	char **tops;
	GArray *members;

	uint64_t start_ns;          /* Of the open slot. */
	uint64_t cpu_ns;            /* The target's, in the open slot. */
	struct draft_labels labels; /* The open slot's. */
	struct slot *slot;          /* The last one that has ended. */
	bool is_complete;
} host;

/* Writes in place, as the kernel's files change under an open descriptor. */
G_GNUC_PRINTF(3, 4) static void put(const char *folder, const char *name, const char *format, ...)
{
	g_autofree char *path = g_build_filename(host.folder, folder, name, NULL);
	g_autofree char *parent = g_path_get_dirname(path);
	assert_int_equal(g_mkdir_with_parents(parent, 0700), 0);
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	assert_int_equal(ftruncate(fd, (off_t)strlen(text)), 0);
}

#define put_in(cgroup, name, ...)                                                   \
	do {                                                                        \
		g_autofree char *in_cgroups = g_strconcat("cgroups", cgroup, NULL); \
		put(in_cgroups, name, __VA_ARGS__);                                 \
	} while (0)

static void set_cpu(const char *cgroup, unsigned ms)
{
	put_in(cgroup, "cpu.stat", "usage_usec %u000\nuser_usec 1\n", ms);
}

static void set_throttled(const char *cgroup, unsigned cpu_ms, unsigned ms)
{
	put_in(cgroup, "cpu.stat", "usage_usec %u000\nnr_throttled 1\nthrottled_usec %u000\n",
	       cpu_ms, ms);
}

static void set_pressure(const char *cgroup, const char *file, unsigned ms)
{
	put_in(cgroup, file,
	       "some avg10=0.00 avg60=0.00 avg300=0.00 total=%u000\n"
	       "full avg10=0.00 avg60=0.00 avg300=0.00 total=7\n",
	       ms);
}

static void set_anonymous(const char *cgroup, unsigned mib)
{
	put_in(cgroup, "memory.stat", "anon %" PRIu64 "\n", mib * MIB);
}

static void set_process(pid_t pid, unsigned resident_mib, unsigned shared_mib)
{
	g_autofree char *folder = g_strdup_printf("proc/%d", pid);
	unsigned n_pages = MIB / getpagesize();
	put(folder, "statm", "999999 %u %u 1 0 1 0\n", resident_mib * n_pages,
	    shared_mib * n_pages);
}

static struct instance *instance_at(const char *path)
{
	struct instance *i = g_hash_table_lookup(host.instances, path);
	if (i)
		return i;
	g_autofree char *parent = g_path_get_dirname(path);
	struct instance *outer = path[1] ? instance_at(parent) : NULL;
	struct cgroup_role role = cgroup_role_of(path, outer ? outer->kind : INSTANCE_OTHER);
	g_autofree char *name = role.name, *folder = g_strconcat(host.cgroups, path, NULL);
	struct stat st;
	assert_int_equal(stat(folder, &st), 0);
	if (role.kind == INSTANCE_OTHER && outer && outer->kind != INSTANCE_OTHER)
		i = instance_ref(outer);
	else
		i = instance_new(role.kind, st.st_ino, path, name ?: path, outer);
	g_hash_table_insert(host.instances, g_strdup(path), i);
	return i;
}

/* Makes a cgroup without controllers, whose counters are 0. */
static void add_cgroup(const char *path)
{
	set_cpu(path, 0);
	set_pressure(path, "cpu.pressure", 0);
	set_pressure(path, "io.pressure", 0);
}

static bool covers(void *unused, const struct instance *instance)
{
	for (char **top = host.tops; top && *top; top++)
		if (cgroup_path_within(instance->path, *top))
			return true;
	return host.is_host;
}

static struct instance *find(void *unused, const char *path)
{
	return instance_at(path);
}

static bool get_extent(void *unused, struct target_extent *ret)
{
	*ret = (struct target_extent){host.is_host, g_ptr_array_new()};
	for (char **top = host.tops; top && *top; top++)
		g_ptr_array_add(ret->paths, *top);
	return true;
}

static GArray *list_members(void *unused)
{
	return g_array_copy(host.members);
}

/* `tops` are separated by spaces. With none, the target is the host or host.members. */
static void enable(const char *tops)
{
	host.tops = g_strsplit(tops, " ", -1);
	struct target_scope scope = {{covers, find}, get_extent, list_members};
	host.target = target_vitals_new(host.meters, &host.room, scope, N_CPUS, simulated.now_ns);
}

static struct services *services(void)
{
	return target_vitals_services(host.target);
}

/* Gives the open slot samples of 10 ms each. */
static void sample(const char *cgroup, unsigned n)
{
	struct instance *instance = cgroup ? instance_at(cgroup) : NULL;
	draft_labels_tally(&host.labels, draft_labels_add(&host.labels, instance))->n_taken += n;
	host.cpu_ns += 10 * MS * n;
}

/* Ends the slot after a second. The daemon comes to it `late_ns` after that. */
static void end_slot_late(uint64_t late_ns)
{
	struct vitals_slot slot = {host.start_ns, host.start_ns + SECOND, 10 * MS, host.cpu_ns,
				   &host.labels};
	simulated.now_ns = slot.end_ns;
	pass(late_ns);
	host.is_complete = target_vitals_end_slot(host.target, &slot, !host.is_absent);
	meters_tidy(host.meters, simulated.now_ns, 64);

	slot_free(host.slot);
	host.slot = slot_new();
	auto_free(slot_tables) tables = slot_tables_new();
	draft_labels_finish(&host.labels, host.slot, tables);
	draft_labels_clear(&host.labels);
	draft_labels_init(&host.labels);
	host.start_ns = slot.end_ns;
	host.cpu_ns = 0;
}

static void end_slot(void)
{
	end_slot_late(0);
}

/* Returns a value of the last slot, or ABSENT. `service` is NULL for the target's own. */
static uint64_t value(const char *service, const char *name)
{
	g_autofree char *labels = service ? g_strconcat("service=", service, NULL) : g_strdup("");
	for (size_t i = 0; i < slot_n_values(host.slot->values); i++) {
		const struct slot_value *v = slot_value(host.slot->values, i);
		if (g_str_equal(v->labels, labels) && g_str_equal(v->name, name))
			return v->value;
	}
	return ABSENT;
}

/* Returns a count from /proc/self/io of this program's reads. */
static uint64_t count_reads(void)
{
	auto_close int fd = open("/proc/self/io", O_RDONLY | O_CLOEXEC);
	char text[512] = "";
	if (read(fd, text, sizeof(text) - 1) <= 0)
		skip();
	static uint64_t n_own;
	return g_ascii_strtoull(strstr(text, "syscr:") + strlen("syscr:"), NULL, 10) - n_own++;
}

static int host_setup(void **state)
{
	scratch_setup(state);
	const char *folder = ((struct scratch *)*state)->path;
	simulated.now_ns = 1000 * SECOND;
	host = (struct host){
		.folder = folder,
		.cgroups = g_strconcat(folder, "/cgroups", NULL),
		.proc = g_strconcat(folder, "/proc", NULL),
		.sys = g_strconcat(folder, "/sys", NULL),
		.room.max_bytes = 2 * MIB,
		.instances = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						   (GDestroyNotify)instance_unref),
		.members = g_array_new(FALSE, FALSE, sizeof(pid_t)),
		.start_ns = simulated.now_ns,
	};
	host.meters = meters_new((struct mounts){host.cgroups, host.proc, host.sys});
	draft_labels_init(&host.labels);
	add_cgroup("/");
	add_cgroup("/top");
	add_cgroup("/top/web.service");
	return 0;
}

static int host_teardown(void **state)
{
	target_vitals_free(host.target);
	assert_int_equal(host.room.used_bytes, 0);
	meters_free(host.meters);
	draft_labels_clear(&host.labels);
	slot_free(host.slot);
	g_hash_table_unref(host.instances);
	g_array_unref(host.members);
	g_strfreev(host.tops);
	g_free(host.cgroups);
	g_free(host.proc);
	g_free(host.sys);
	return scratch_teardown(state);
}

#define host_test(f) cmocka_unit_test_setup_teardown(f, host_setup, host_teardown)

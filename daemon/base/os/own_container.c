#include "base/os/own_container.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/cleanup.h"
#include "base/os/file.h"

/* The kernel gives its first namespaces fixed inode numbers. */
#define HOST_PID_NAMESPACE 0xeffffffc
#define HOST_CGROUP_NAMESPACE 0xeffffffb

static bool has_other_namespace(const char *path, ino_t hosts)
{
	struct stat st;
	return stat(path, &st) == 0 && st.st_ino != hosts;
}

bool own_container_has_pid_namespace(void)
{
	return has_other_namespace("/proc/self/ns/pid", HOST_PID_NAMESPACE);
}

bool own_container_has_cgroup_namespace(void)
{
	return has_other_namespace("/proc/self/ns/cgroup", HOST_CGROUP_NAMESPACE);
}

/* Returns 1 for the root of the hierarchy, 0 for another cgroup, and -1 if the folder is no cgroup,
 * as when a later mount hides it. Every cgroup but the root has a cgroup.type. */
static int is_root_cgroup(const char *folder)
{
	auto_close int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;
	if (fd < 0 || fstatfs(fd, &system) < 0 || system.f_type != CGROUP2_SUPER_MAGIC)
		return -1;
	return faccessat(fd, "cgroup.type", F_OK, 0) < 0 && errno == ENOENT;
}

static char *find_cgroup_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *mount = NULL, strings[2 * PATH_MAX];
	int best = -1;
	for (struct mntent m;
	     mounts && best < 1 && getmntent_r(mounts, &m, strings, sizeof(strings));) {
		int rank = g_str_equal(m.mnt_type, "cgroup2") ? is_root_cgroup(m.mnt_dir) : -1;
		if (rank > best) {
			best = rank;
			g_free(mount);
			mount = g_strdup(m.mnt_dir);
		}
	}
	if (mounts)
		endmntent(mounts);
	return mount;
}

const char *own_container_cgroup_mount(void)
{
	static GMutex lock;
	static char *mount;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	if (!mount)
		mount = find_cgroup_mount();
	return mount;
}

bool own_container_sees_all_cgroups(void)
{
	const char *mount = own_container_cgroup_mount();
	return mount && is_root_cgroup(mount) == 1;
}

uint64_t own_container_memory_bytes(void)
{
	uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	/* The root cgroup has no such file, and a cgroup without a limit says "max". */
	g_autofree char *text = NULL;
	file_read(AT_FDCWD, "/sys/fs/cgroup/memory.max", 32, &text, NULL);
	uint64_t limit = text ? g_ascii_strtoull(text, NULL, 10) : 0;
	return limit ? MIN(limit, machine) : machine;
}

char *own_container_default_apparmor_profile(void)
{
	static const char *const defaults[] = {"containers-default", "cri-containerd.apparmor.d",
					       "crio-default", "docker-default", "nerdctl-default"};
	/* The file says "PROFILE (MODE)". */
	g_autofree char *label = NULL;
	file_read(AT_FDCWD, "/proc/self/attr/apparmor/current", 4096, &label, NULL);
	const char *mode = label ? strstr(label, " (enforce)") : NULL;
	for (size_t i = 0; mode && i < G_N_ELEMENTS(defaults); i++)
		if (g_str_has_prefix(label, defaults[i]))
			return g_strndup(label, mode - label);
	return NULL;
}

/* A rootless runtime's files are in its user's home, where that user can put a FIFO, a link or a
 * mount that never answers. So all files are read as foreign ones, and only if they belong to root
 * or to the user whose container it is. */
#include "service/discovery/container_files.h"

#include <fcntl.h>
#include <pwd.h>

#include "base/text/text.h"
#include "track/files/foreign.h"

/* A record is parsed whole, which can take 40 times its size. Podman's list is only searched. */
#define MAX_RECORD_BYTES (512 << 10)
#define MAX_LIST_BYTES (8 << 20)
#define MAX_NAMESPACES 64
#define MAX_LINKS 16384
#define TASKS "io.containerd.runtime.v2.task"

struct search {
	const struct container_id *id;
	struct container_record *record;
	int root_fd;
	uid_t owner; /* Of the files that are believed. */
};

static int open_root(void)
{
	return open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Returns the file's text, or NULL. `flags` are of enum foreign_flag. */
static char *read_text(const struct search *s, const char *path, unsigned flags, size_t max_bytes)
{
	struct foreign_info info;
	auto_close int fd = foreign_open(s->root_fd, path, FOREIGN_IN_ROOT | flags, &info);
	char *text = NULL;
	if (fd >= 0 && info.st.st_uid == s->owner && info.st.st_size > 0 &&
	    (size_t)info.st.st_size <= max_bytes)
		foreign_read_all(fd, max_bytes, &text);
	return text;
}

/* Returns the folder's entries, or NULL. */
static char **list(const struct search *s, const char *path, size_t max_names)
{
	auto_close int fd = foreign_open(s->root_fd, path, FOREIGN_IN_ROOT | FOREIGN_FOLDER, NULL);
	char **names = NULL;
	if (fd >= 0)
		foreign_list(fd, max_names, &names);
	return names;
}

__attribute__((format(printf, 3, 4))) static bool
read_record(const struct search *s, container_record_fn *parse, const char *path_format, ...)
{
	va_list arguments;
	va_start(arguments, path_format);
	g_autofree char *path = g_strdup_vprintf(path_format, arguments);
	va_end(arguments);
	size_t max_bytes =
		parse == container_record_from_podman ? MAX_LIST_BYTES : MAX_RECORD_BYTES;
	g_autofree char *text = read_text(s, path, FOREIGN_NOFOLLOW, max_bytes);
	return text && parse(text, s->id, s->record);
}

static bool in_containerd(const struct search *s, const char *root)
{
	g_autofree char *tasks = g_build_filename(root, TASKS, NULL);
	g_auto(GStrv) namespaces =
		s->id->is_in_pod ? g_strsplit("k8s.io", " ", 1) : list(s, tasks, MAX_NAMESPACES);
	for (char **namespace = namespaces; namespace && *namespace; namespace ++)
		if (!g_str_equal(*namespace, "moby") && /* Docker's tasks have no names. */
		    read_record(s, container_record_from_oci, "%s/%s/%s/config.json", tasks,
				*namespace, s->id->digits))
			return true;
	return false;
}

static bool in_docker(const struct search *s, const char *root)
{
	return read_record(s, container_record_from_docker, "%s/containers/%s/config.v2.json", root,
			   s->id->digits);
}

static bool in_moved_docker(const struct search *s, const char *daemon_json)
{
	g_autofree char *text = read_text(s, daemon_json, 0, MAX_RECORD_BYTES);
	g_autofree char *root = text ? container_record_docker_root(text) : NULL;
	return root && in_docker(s, root);
}

static bool in_storage_driver(const struct search *s, const char *folder)
{
	if (s->id->runtimes & CONTAINER_CRIO)
		return read_record(s, container_record_from_oci, "%s/%s/userdata/config.json",
				   folder, s->id->digits);
	/* The second list has the containers that were run with --rm. */
	return read_record(s, container_record_from_podman, "%s/containers.json", folder) ||
	       read_record(s, container_record_from_podman, "%s/volatile-containers.json", folder);
}

/* Podman and CRI-O share the layout of their storage. */
static bool in_storage(const struct search *s, const char *root)
{
	static const char *const drivers[] = {"overlay", "vfs", "btrfs", "zfs"};
	for (size_t i = 0; i < G_N_ELEMENTS(drivers); i++) {
		g_autofree char *folder = g_strdup_printf("%s/%s-containers", root, drivers[i]);
		if (in_storage_driver(s, folder))
			return true;
	}
	return false;
}

static bool in_log_links(const struct search *s, const char *folder)
{
	g_auto(GStrv) names = list(s, folder, MAX_LINKS);
	for (char **name = names; name && *name; name++)
		if (container_record_from_link(*name, s->id, s->record))
			return true;
	return false;
}

static bool in_any(const struct search *s, bool (*in)(const struct search *, const char *),
		   char *const places[])
{
	for (char *const *place = places; place && *place; place++)
		if (in(s, *place))
			return true;
	return false;
}

static bool in_home(const struct search *as_root)
{
	struct search s = *as_root;
	/* A user can name cgroups and write records as a kubelet does. */
	struct container_id id = *s.id;
	id.is_in_pod = false;
	s.id = &id;
	s.owner = id.user;
	struct passwd entry, *found = NULL;
	char buffer[4096];
	if (getpwuid_r(s.owner, &entry, buffer, sizeof(buffer), &found) != 0 || !found)
		return false;
	g_autofree char *storage =
		g_strconcat(entry.pw_dir, "/.local/share/containers/storage", NULL);
	g_autofree char *docker = g_strconcat(entry.pw_dir, "/.local/share/docker", NULL);
	g_autofree char *daemon_json =
		g_strconcat(entry.pw_dir, "/.config/docker/daemon.json", NULL);
	return (s.id->runtimes & CONTAINER_PODMAN && in_storage(&s, storage)) ||
	       (s.id->runtimes & CONTAINER_DOCKER &&
		(in_docker(&s, docker) || in_moved_docker(&s, daemon_json)));
}

bool container_files_find(const struct container_settings *places, const struct container_id *id,
			  struct container_record *r)
{
	auto_close int root_fd = open_root();
	const struct search s = {id, r, root_fd, .owner = geteuid()};
	unsigned runtimes = id->runtimes;
	return (runtimes & CONTAINER_CONTAINERD &&
		in_any(&s, in_containerd, places->containerd_dirs)) ||
	       (runtimes & CONTAINER_DOCKER &&
		(in_any(&s, in_docker, places->docker_dirs) ||
		 in_any(&s, in_moved_docker, places->docker_configs))) ||
	       (runtimes & (CONTAINER_PODMAN | CONTAINER_CRIO) &&
		in_any(&s, in_storage, places->storage_dirs)) ||
	       (id->user && in_home(&s)) ||
	       (id->is_in_pod && in_any(&s, in_log_links, places->log_dirs));
}

bool container_files_find_task(const struct container_settings *places, const char *path,
			       struct container_record *r)
{
	auto_close int root_fd = open_root();
	g_autofree char *parent = g_path_get_dirname(path);
	const char *namespace = text_base_name(parent), *name = text_base_name(path);
	for (char **root = places->containerd_dirs; *namespace && root && *root; root++) {
		g_autofree char *task = g_build_filename(*root, TASKS, namespace, name, NULL);
		auto_close int fd =
			foreign_open(root_fd, task, FOREIGN_IN_ROOT | FOREIGN_FOLDER, NULL);
		if (fd >= 0) {
			r->name = g_strdup(name);
			return true;
		}
	}
	return false;
}
